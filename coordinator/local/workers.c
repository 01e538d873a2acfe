#include "coordinator/local/workers.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/rerun/slot.h"
#include "coordinator/admin/approval.h"
#include "coordinator/local/service.h"

enum {
    INIT_TIMEOUT_MS = 300000
};

struct label workers_name(int index)
{
    struct label name;

    TEXT_FORMAT(name.text, "local-%d", index + 1);
    return name;
}

int workers_is_out(struct store *store, int index, struct error *err)
{
    return store_read(store, NO_ROWS, err, SQL_LOCAL_WORKER_IS_OUT,
                      P_TEXT(workers_name(index).text));
}

int workers_count(const struct local *local)
{
    AUTO_FREE char *path = xasprintf("%s/workers.json", local->folder);
    struct error ignored;
    json_auto_t *stored = json_doc_read(path, 4096, &ignored);
    const int64_t count = json_doc_integer(stored, "count", 1);

    return count >= 0 && count <= SLOTS_MAX ? (int)count : 1;
}

int workers_stop(const struct local *local, int first, struct error *err)
{
    for (int i = first; i < SLOTS_MAX; i++) {
        const pid_t pid = service_pid(local->folder, workers_name(i).text);

        /* One signal would only drain it, and two of a kind may arrive as one. */
        if (pid > 0)
            kill(pid, SIGINT);
        if (service_stop(local->folder, workers_name(i).text, SIGTERM, err) < 0)
            return -1;
    }
    return 0;
}

/* Runs `reprise-worker init`, and returns the identity that it prints. */
static json_t *init_worker(const struct local *local, int index, const struct link_key *coordinator,
                           const struct strings *devices, struct error *err)
{
    AUTO(strings_free) struct strings argv = {0};
    AUTO(buffer_free) struct buffer output = {0};

    strings_add_take(&argv, file_beside_program("reprise-worker"));
    strings_add(&argv, "init");
    strings_add_take(&argv, xasprintf("--dir=%s/%s", local->folder, workers_name(index).text));
    strings_add_take(&argv, xasprintf("--name=%s", workers_name(index).text));
    strings_add_take(&argv, xasprintf("--coordinator=%s", local->endpoint));
    strings_add_take(&argv, xasprintf("--coordinator-key=%s", coordinator->text));
    EACH (device, *devices)
        strings_add_take(&argv, xasprintf("--device=%s", *device));

    const struct process_spec spec = {(const char *const *)argv.items, .error_fd = STDERR_FILENO};
    if (process_run(&spec, INIT_TIMEOUT_MS, &output, err) < 0)
        return NULL;
    return json_doc_parse(output.data, output.size, 1, err);
}

/* The coordinator's side loads no CUDA, so it asks the worker's own probe. */
static int count_gpus(struct error *err)
{
    AUTO_FREE char *program = file_beside_program("reprise-trial");
    AUTO(buffer_free) struct buffer output = {0};
    const char *const argv[] = {program, "probe", "cuda", NULL};
    const struct process_spec spec = {argv, .error_fd = STDERR_FILENO, .answers_on_extra_fd = true};

    if (process_run(&spec, INIT_TIMEOUT_MS, &output, err) < 0)
        return -1;

    json_auto_t *found = json_doc_parse(output.data, output.size, 1, err);
    if (json_doc_flag(found, "not_ready"))
        return FAIL(err, "the GPUs are not ready: %s", json_doc_text_or(found, "absent", ""));
    return found ? (int)json_array_size(json_doc_at(found, "devices")) : -1;
}

static int start_worker(const struct local *local, int index, int count, int gpus,
                        const struct link_key *coordinator, struct store *store, const char *actor,
                        struct error *err)
{
    AUTO(strings_free) struct strings devices = {0};
    AUTO_FREE char *program = file_beside_program("reprise-worker");
    AUTO_FREE char *folder = xasprintf("%s/%s", local->folder, workers_name(index).text);
    const char *const argv[] = {program, "run", "--dir", folder, "--metrics", "off", NULL};
    const int out = workers_is_out(store, index, err);

    if (out != 0)
        return out < 0 ? -1 : 0;
    for (int gpu = index; gpu < gpus; gpu += count)
        strings_add_take(&devices, xasprintf("cuda:%d", gpu));
    if (gpus == 0)
        strings_add(&devices, "host");

    json_auto_t *identity = init_worker(local, index, coordinator, &devices, err);
    /* Whoever turns the sandbox off for a local fleet is its operator too. */
    const bool unsandboxed = text_equal(getenv("REPRISE_SANDBOX"), "off");
    if (!identity || approval_store(store, identity, unsandboxed, actor, err) < 0)
        return -1;
    return service_start(local->folder, workers_name(index).text, &(struct process_spec){argv},
                         err);
}

int workers_up(const struct local *local, int count, const struct link_key *coordinator,
               struct store *store, const char *actor, struct error *err)
{
    const int before = workers_count(local);
    const int gpus = count == 0 ? 0 : count_gpus(err);

    count = count < 0 ? before : count;
    if (gpus < 0)
        return -1;
    if (gpus > 0 && count > gpus)
        return FAIL(err, "%d workers cannot share %d GPU%s", count, gpus, text_plural(gpus));

    AUTO_FREE char *path = xasprintf("%s/workers.json", local->folder);
    AUTO_FREE char *text = xasprintf("{\"count\": %d}\n", count);
    /* With another count the GPUs are dealt out anew, so no worker may keep its own. */
    if (workers_stop(local, gpus > 0 && count != before ? 0 : count, err) < 0 ||
        file_replace(path, text, strlen(text), 0600, err) < 0)
        return -1;
    for (int i = 0; i < count; i++)
        if (!service_pid(local->folder, workers_name(i).text) &&
            start_worker(local, i, count, gpus, coordinator, store, actor, err) < 0)
            return FAIL_WRAP(err, "worker %s", workers_name(i).text);
    return count;
}
