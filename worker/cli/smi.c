#include "worker/cli/smi.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/base/process.h"
#include "common/textfile/spaces.h"

#define SMI "nvidia-smi"
#define QUERY "--query-gpu=index,uuid,clocks.current.sm,clocks.current.memory,name"

enum {
    TIMEOUT_MS = 60000,
    FIELD_COUNT = 5
};

static int ask(const char *const *argv, int error_fd, struct buffer *output, struct error *err)
{
    if (process_run(&(struct process_spec){argv, .error_fd = error_fd}, TIMEOUT_MS, output, err) ==
        0)
        return 0;
    if (err->code == ERROR_NOT_FOUND)
        return FAIL(err, "there is no " SMI " on PATH; it comes with NVIDIA's driver");
    for (char *c = strchr(err->text, '\n'); c; c = strchr(c, '\n'))
        *c = c[1] ? ' ' : '\0';
    return -1;
}

static int read_row(const char *row, struct smi_gpu *gpu, struct error *err)
{
    AUTO(strings_free) struct strings fields = {0};

    for (const char *c = row; *c && fields.count < FIELD_COUNT; c += *c == ',') {
        const size_t length = fields.count + 1 < FIELD_COUNT ? strcspn(c, ",") : strlen(c);

        strings_add_take(&fields, spaces_trim(c, length));
        c += length;
    }
    if (fields.count < FIELD_COUNT || !text_starts_with(fields.items[1], "GPU-"))
        return FAIL(err, SMI " printed \"%.200s\" in place of a GPU", row);
    TEXT_COPY(gpu->index.text, fields.items[0]);
    TEXT_COPY(gpu->uuid.text, fields.items[1]);
    TEXT_COPY(gpu->name, fields.items[4]);
    if (!text_to_integer(fields.items[2], &gpu->clocks.sm_mhz))
        gpu->clocks.sm_mhz = 0;
    if (!text_to_integer(fields.items[3], &gpu->clocks.memory_mhz))
        gpu->clocks.memory_mhz = 0;
    return 0;
}

int smi_list(struct smi_gpus *gpus, struct error *err)
{
    AUTO(buffer_free) struct buffer output = {0};

    if (ask((const char *const[]){SMI, QUERY, "--format=csv,noheader,nounits", NULL}, STDERR_FILENO,
            &output, err) < 0)
        return -1;
    for (const char *line = buffer_text(&output); *line; line = text_next_line(line)) {
        AUTO_FREE char *row = xmemdup(line, strcspn(line, "\n"));

        if (*row && read_row(row, LIST_ADD(gpus), err) < 0)
            return -1;
    }
    return gpus->count > 0 ? 0 : FAIL(err, SMI " lists no GPU");
}

void smi_gpus_free(struct smi_gpus *gpus)
{
    free(gpus->items);
    *gpus = (struct smi_gpus){0};
}

const struct smi_gpu *smi_find(const struct smi_gpus *gpus, const char *id, struct error *err)
{
    EACH (gpu, *gpus)
        if (text_equal(gpu->index.text, id) || text_equal(gpu->uuid.text, id))
            return gpu;
    error_set(err, ERROR_FAILED,
              "there is no GPU %s; `" SMI " -L` lists their indexes and their UUIDs", id);
    return NULL;
}

static int set(const char *uuid, const char *option, struct error *err)
{
    AUTO(buffer_free) struct buffer output = {0};

    if (ask((const char *const[]){SMI, "-i", uuid, option, NULL}, 0, &output, err) == 0)
        return 0;
    return FAIL_WRAP(err, "%s", option);
}

static int set_range(const char *uuid, const char *name, int64_t mhz, struct error *err)
{
    AUTO_FREE char *option = xasprintf("%s=%" PRId64 ",%" PRId64, name, mhz, mhz);

    return set(uuid, option, err);
}

/* Hopper refuses to lock or reset its memory clock at once, and may run at the wanted one anyway.
 */
static void tolerate(int result, const char *uuid, const struct error *err)
{
    if (result < 0)
        fprintf(stderr, "warning: %s: %s\n", uuid, err->text);
}

int smi_lock(const char *uuid, const struct clocks *clocks, struct error *err)
{
    if (set(uuid, "--persistence-mode=1", err) < 0 ||
        set_range(uuid, "--lock-gpu-clocks", clocks->sm_mhz, err) < 0)
        return -1;
    tolerate(set_range(uuid, "--lock-memory-clocks", clocks->memory_mhz, err), uuid, err);
    return 0;
}

int smi_unlock(const char *uuid, struct error *err)
{
    tolerate(set(uuid, "--reset-memory-clocks", err), uuid, err);
    return set(uuid, "--reset-gpu-clocks", err);
}
