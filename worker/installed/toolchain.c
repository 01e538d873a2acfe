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

const char *toolchains_named_toolkit(enum device_kind kind)
{
    const char *variable = device_support[kind]->toolkit_variable;

    return variable ? getenv(variable) : NULL;
}

static char *find_compiler(enum device_kind kind)
{
    const char *const homes[] = {toolchains_named_toolkit(kind),
                                 device_support[kind]->toolkit_folder};
    const char *program = device_traits[kind]->compiler;
    char *path = file_find_program(program);

    for (size_t i = 0; i < COUNT_OF(homes) && !path; i++) {
        AUTO_FREE char *candidate = homes[i] ? xasprintf("%s/bin/%s", homes[i], program) : NULL;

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
    AUTO_FREE char *cxx = file_find_program("c++");

    *toolchains = (struct toolchains){.cpu = identify_cpu(), .headers = headers_identify()};
    ask_version(&toolchains->cxx, cxx);
    FOR_DEVICE_KINDS (kind) {
        struct compiler *compiler = &toolchains->of_kind[kind];
        AUTO_FREE char *path = find_compiler(kind);

        ask_version(compiler, path);
        if (compiler->path && device_support[kind]->read_version)
            device_support[kind]->read_version(compiler);
    }
}

static long major_of(const char *release)
{
    return strtol(release, NULL, 10);
}

bool toolchains_nvcc_differs(const struct toolchains *toolchains, const char *cuda)
{
    const char *own = toolchains->of_kind[DEVICE_CUDA].cuda_toolkit;

    return cuda && *own && major_of(own) != major_of(cuda);
}

static void list_toolkits(const char *beside, const char *cuda, struct strings *found)
{
    AUTO_FREE char *parent = file_folder_of(beside);
    AUTO_FREE char *start = xasprintf("cuda-%ld.", major_of(cuda));
    AUTO(strings_free) struct strings names = {0};
    struct error ignored;

    if (file_list(parent, &names, &ignored) < 0)
        return;
    EACH (name, names) {
        AUTO_FREE char *nvcc = xasprintf("%s/%s/bin/nvcc", parent, *name);

        if (text_starts_with(*name, start) && file_exists(nvcc))
            strings_add_take(found, xasprintf("%s/%s", parent, *name));
    }
}

char *toolchains_find_nvcc(const struct toolchains *toolchains, const char *cuda,
                           struct compiler *nvcc)
{
    const struct device_support *support = device_support[DEVICE_CUDA];
    AUTO_FREE char *own = file_absolute(toolchains->of_kind[DEVICE_CUDA].path);
    AUTO_FREE char *bin = file_folder_of(own);
    AUTO_FREE char *home = file_folder_of(bin);
    AUTO_FREE char *same = xasprintf("/cuda-%s", cuda);
    AUTO(strings_free) struct strings found = {0};
    const char *best = NULL;

    list_toolkits(home, cuda, &found);
    list_toolkits(support->toolkit_folder, cuda, &found);
    EACH (folder, found)
        if (!best || (!text_ends_with(best, same) &&
                      (text_ends_with(*folder, same) ||
                       strverscmp(strrchr(*folder, '/'), strrchr(best, '/')) > 0)))
            best = *folder;

    AUTO_FREE char *path = best ? xasprintf("%s/bin/nvcc", best) : NULL;
    ask_version(nvcc, path);
    if (!best || !nvcc->path)
        return NULL;
    support->read_version(nvcc);
    return xstrdup(best);
}

void toolchains_free(struct toolchains *toolchains)
{
    free(toolchains->cxx.path);
    free(toolchains->cxx.version);
    FOR_DEVICE_KINDS (kind) {
        free(toolchains->of_kind[kind].path);
        free(toolchains->of_kind[kind].version);
    }
    *toolchains = (struct toolchains){0};
}
