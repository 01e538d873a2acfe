#include "worker/installed/toolchain.h"

#include <stdio.h>
#include <string.h>

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/process.h"
#include "worker/installed/headers.h"

enum {
    VERSION_TIMEOUT_MS = 60000
};

static char *find_nvcc(void)
{
    const char *const homes[] = {getenv("CUDA_HOME"), "/usr/local/cuda"};
    char *path = file_find_program("nvcc");

    for (size_t i = 0; i < COUNT_OF(homes) && !path; i++) {
        AUTO_FREE char *candidate = homes[i] ? xasprintf("%s/bin/nvcc", homes[i]) : NULL;

        if (candidate && candidate[0] == '/')
            path = file_find_program(candidate);
    }
    return path;
}

static void ask_version(struct compiler *compiler, const char *path)
{
    const char *const argv[] = {path, "--version", NULL};
    AUTO(buffer_free) struct buffer output = {0};
    struct error err;

    if (!path)
        return;
    if (process_run(&(struct process_spec){.argv = argv}, VERSION_TIMEOUT_MS, &output, &err) < 0) {
        log_warning("leaving out a compiler that does not run: %s", err.text);
        return;
    }
    compiler->path = xstrdup(path);
    compiler->version = text_clean(buffer_text(&output), output.size, "\n");

    AUTO_FREE char *first_line = xmemdup(compiler->version, strcspn(compiler->version, "\n"));
    TEXT_COPY(compiler->summary, first_line);
}

/* nvcc prints "Cuda compilation tools, release 13.0, V13.0.88". */
static void read_release(struct compiler *nvcc)
{
    const char *line = nvcc->version ? strstr(nvcc->version, "release ") : NULL;
    char build[32];

    if (line && sscanf(line, "release %15[0-9.], V%31[0-9.]", nvcc->release, build) == 2)
        TEXT_FORMAT(nvcc->summary, "nvcc %s", build);
}

static struct digest identify_cpu(void)
{
    static const char *const keys[] = {"vendor_id", "model",    "flags",
                                       "Features",  "CPU part", "CPU implementer"};
    AUTO(buffer_free) struct buffer identity = {0};
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    FILE *file = fopen("/proc/cpuinfo", "re");

    /* Not knowing the CPU, we may not take code that was compiled earlier. */
    if (!file)
        return digest_of(nonce_make().text, sizeof(struct nonce));
    while (getline(&line, &capacity, file) > 1)
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            if (text_starts_with(line, keys[i]))
                buffer_puts(&identity, line);
    fclose(file);
    return digest_of(buffer_text(&identity), identity.size);
}

void toolchains_find(struct toolchains *toolchains)
{
    AUTO_FREE char *cc = file_find_program("cc");
    AUTO_FREE char *cxx = file_find_program("c++");
    AUTO_FREE char *nvcc = find_nvcc();

    *toolchains = (struct toolchains){.cpu = identify_cpu(), .headers = headers_identify()};
    ask_version(&toolchains->c, cc);
    ask_version(&toolchains->cxx, cxx);
    ask_version(&toolchains->cuda, nvcc);
    read_release(&toolchains->cuda);
}

void toolchains_free(struct toolchains *toolchains)
{
    free(toolchains->c.path);
    free(toolchains->c.version);
    free(toolchains->cxx.path);
    free(toolchains->cxx.version);
    free(toolchains->cuda.path);
    free(toolchains->cuda.version);
    *toolchains = (struct toolchains){0};
}

const char *toolchains_search_path(void)
{
    const char *path = getenv("PATH");

    return path ? path : "/usr/bin:/bin";
}

void toolchains_split_path(const char *list, struct strings *folders)
{
    for (; list && *list; list += *list == ':') {
        const size_t length = strcspn(list, ":");

        if (length > 0)
            strings_add_take(folders, xmemdup(list, length));
        list += length;
    }
}

const struct compiler *toolchains_for(const struct toolchains *toolchains, enum device_kind device)
{
    return device == DEVICE_CUDA ? &toolchains->cuda : &toolchains->c;
}
