#include <inttypes.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/textfile/config.h"
#include "common/textfile/lines.h"
#include "worker/cli/commands.h"
#include "worker/cli/options.h"
#include "worker/cli/smi.h"

enum {
    LIST_BYTES_MAX = 64 << 10,
    READING_GAP_MS = 100,
    READINGS_MAX = 30,
    READINGS_STEADY = 3 /* In a row, so that a clock that only passes by does not count. */
};

/* With no ids, every GPU. */
static int choose(const struct strings *ids, struct smi_gpus *chosen, struct error *err)
{
    AUTO(smi_gpus_free) struct smi_gpus all = {0};

    if (smi_list(ids->count ? &all : chosen, err) < 0)
        return -1;
    EACH (id, *ids) {
        const struct smi_gpu *gpu = smi_find(&all, *id, err);

        if (!gpu)
            return -1;
        if (!smi_find(chosen, *id, err))
            *LIST_ADD(chosen) = *gpu;
    }
    return 0;
}

/* Gives each GPU the clocks that it is to have. */
static int look_up_clocks(const char *name, struct smi_gpus *gpus, struct error *err)
{
    json_auto_t *shipped = profile_load_shipped();
    struct profile profile;

    if (profile_find(shipped, name, &profile, err) < 0)
        return -1;
    EACH (gpu, *gpus) {
        if (!profile_clocks(&profile, gpu->name, &gpu->clocks))
            return FAIL(err, "the profile %s has no clocks for GPU %s, an %s; choose other GPUs",
                        name, gpu->index.text, gpu->name);
        if (!clocks_locked(&gpu->clocks))
            return FAIL(err, "the profile %s locks no clocks; it needs an unlocked GPU", name);
    }
    return 0;
}

static int read_list(const char *path, struct strings *uuids, struct error *err)
{
    AUTO(strings_free) struct strings lines = {0};

    if (file_exists(path) && lines_read(path, LIST_BYTES_MAX, &lines, err) < 0)
        return -1;
    EACH (line, lines)
        if (**line)
            strings_add(uuids, *line);
    return 0;
}

static int add_to_list(const char *path, const struct smi_gpus *gpus, struct error *err)
{
    AUTO(strings_free) struct strings uuids = {0};
    AUTO(buffer_free) struct buffer text = {0};

    if (read_list(path, &uuids, err) < 0)
        return -1;
    EACH (gpu, *gpus)
        if (!strings_has(&uuids, gpu->uuid.text))
            strings_add(&uuids, gpu->uuid.text);
    EACH (uuid, uuids)
        buffer_printf(&text, "%s\n", *uuid);
    return file_replace(path, text.data, text.size, 0644, err);
}

/* Returns 1 when all have their clocks, and 0 with err filled when one has not. */
static int read_back(const struct smi_gpus *wanted, struct error *err)
{
    AUTO(smi_gpus_free) struct smi_gpus now = {0};

    if (smi_list(&now, err) < 0)
        return -1;
    EACH (gpu, *wanted) {
        const struct smi_gpu *found = smi_find(&now, gpu->uuid.text, err);

        if (!found)
            return -1;
        if (clocks_match(&found->clocks, &gpu->clocks))
            continue;
        error_set(err, ERROR_FAILED,
                  "the clocks of GPU %s did not hold: it runs at %" PRId64 "/%" PRId64
                  " MHz, and not at %" PRId64 "/%" PRId64 "%s",
                  gpu->index.text, found->clocks.sm_mhz, found->clocks.memory_mhz,
                  gpu->clocks.sm_mhz, gpu->clocks.memory_mhz,
                  clocks_near(found->clocks.memory_mhz, gpu->clocks.memory_mhz)
                      ? ""
                      : "; on Hopper, set the memory clock with nvidia-smi's "
                        "--lock-memory-clocks-deferred, and load the driver anew");
        return 0;
    }
    return 1;
}

static int await_clocks(const struct smi_gpus *wanted, struct error *err)
{
    for (int readings = 1, steady = 0;; readings++) {
        const int held = read_back(wanted, err);

        steady = held > 0 ? steady + 1 : 0;
        if (steady == READINGS_STEADY)
            return 0;
        if (held < 0 || (held == 0 && readings >= READINGS_MAX))
            return -1;
        clock_sleep_ms(READING_GAP_MS);
    }
}

/* One that fails does not keep the others locked. */
static int unlock_all(const struct strings *uuids, struct error *err)
{
    size_t failures = 0;

    EACH (uuid, *uuids) {
        if (smi_unlock(*uuid, err) == 0) {
            command_print("Unlocked %s.\n", *uuid);
            continue;
        }
        error_wrap(err, "%s", *uuid);
        command_report(err);
        failures++;
    }
    return failures ? FAIL(err, "%zu of %zu GPUs may still be locked", failures, uuids->count) : 0;
}

static int lock_all_or_none(const struct smi_gpus *wanted, struct error *err)
{
    AUTO(strings_free) struct strings touched = {0};
    struct error second;
    int result = 0;

    EACH (gpu, *wanted) {
        strings_add(&touched, gpu->uuid.text);
        if (smi_lock(gpu->uuid.text, &gpu->clocks, err) < 0) {
            result = FAIL_WRAP(err, "cannot lock GPU %s", gpu->index.text);
            break;
        }
    }
    if (result == 0 && await_clocks(wanted, err) == 0)
        return 0;
    if (unlock_all(&touched, &second) < 0)
        command_report(&second);
    return -1;
}

static int run_lock(const struct arguments *arguments, struct error *err)
{
    const char *config = argument_text(arguments, "config");
    const char *list = argument_text(arguments, "list");
    AUTO(strings_free) struct strings profile = {0};
    AUTO(strings_free) struct strings ids = {0};
    AUTO(smi_gpus_free) struct smi_gpus gpus = {0};
    const struct config_setting rows[] = {
        {"profile", &profile, .required = true}, {"gpu", &ids, .repeats = true}, {0}};

    if (config && config_read(config, rows, err) < 0)
        return -1;
    options_replace(arguments, "profile", &profile);
    options_replace(arguments, "gpu", &ids);
    if (profile.count == 0)
        return FAIL_AS(err, ERROR_USAGE, "missing --profile P");
    if (choose(&ids, &gpus, err) < 0 || look_up_clocks(profile.items[0], &gpus, err) < 0 ||
        (list && add_to_list(list, &gpus, err) < 0) || lock_all_or_none(&gpus, err) < 0)
        return -1;
    EACH (gpu, gpus)
        command_print("GPU %s, %s, has its %s.\n", gpu->index.text, gpu->name,
                      clocks_describe(&gpu->clocks).text);
    return EXIT_DONE;
}

static int run_unlock(const struct arguments *arguments, struct error *err)
{
    const char *list = argument_text(arguments, "list");
    AUTO(strings_free) struct strings ids = {0};
    AUTO(strings_free) struct strings uuids = {0};
    AUTO(smi_gpus_free) struct smi_gpus gpus = {0};

    argument_list(arguments, "gpu", &ids);
    if (list && ids.count > 0)
        return FAIL_AS(err, ERROR_USAGE, "give either --gpu or --list");
    if ((list ? read_list(list, &uuids, err) : choose(&ids, &gpus, err)) < 0)
        return -1;
    EACH (gpu, gpus)
        strings_add(&uuids, gpu->uuid.text);
    if (unlock_all(&uuids, err) < 0)
        return -1;
    if (uuids.count > 0 && list && unlink(list) < 0)
        return FAIL_ERRNO(err, "cannot remove %s", list);
    return EXIT_DONE;
}

#define GPU_HELP "an index or a UUID, as `nvidia-smi -L` has them (default every GPU)"

const struct command worker_clocks_lock_command = {
    .name = "clocks lock",
    .operands = "",
    .summary = "Lock GPUs at a profile's clocks, and read them back",
    .details =
        "It needs root, and turns on persistence mode. If one GPU does not hold its clocks,\n"
        "it unlocks them all and fails.",
    .options = {OPTIONS({"profile", "P", "such as sol-execbench-v1.1"},
                        {"gpu", "GPU", GPU_HELP, true},
                        {"config", "FILE", "`name = value` lines for profile and gpu; options win"},
                        {"list", "FILE", "add the GPUs to this file, for `clocks unlock`"})},
    .run = run_lock,
};

const struct command worker_clocks_unlock_command = {
    .name = "clocks unlock",
    .operands = "",
    .summary = "Let GPUs choose their clocks again",
    .details = "It needs root, and leaves persistence mode as it is.",
    .options = {OPTIONS({"gpu", "GPU", GPU_HELP, true},
                        {"list", "FILE", "only those in this file, which is then removed"})},
    .run = run_unlock,
};
