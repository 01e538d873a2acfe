#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/base/file.h"
#include "worker/sandbox/mounts.h"
#include "worker/support/support.h"

enum {
    FIRST_SPECIFIC_SM = 90, /* From here on there are targets such as sm_90a. */
    INFORMATION_BYTES_MAX = 64 << 10
};

static int add_flags(const char *architecture, struct strings *argv, struct error *err)
{
    static const char *const flags[] = {"-O3", "-shared", "-Xcompiler", "-fPIC"};
    int64_t number;

    if (!architecture || !text_starts_with(architecture, "sm_") ||
        !text_to_integer(architecture + strlen("sm_"), &number))
        return FAIL(err, "CUDA code cannot be compiled for this device's architecture");
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        strings_add(argv, flags[i]);

    /* Not -arch=sm_90a: that also compiles for plain sm_90, which refuses wgmma and its kin. */
    const char *suffix = number >= FIRST_SPECIFIC_SM ? "a" : "";
    strings_add_take(argv, xasprintf("-gencode=arch=compute_%" PRId64 "%s,code=sm_%" PRId64 "%s",
                                     number, suffix, number, suffix));
    return 0;
}

/* nvcc prints "Cuda compilation tools, release 13.0, V13.0.88". */
static void read_version(struct compiler *nvcc)
{
    const char *line = strstr(nvcc->version, "release ");
    char build[32];

    if (line && sscanf(line, "release %15[0-9.], V%31[0-9.]", nvcc->cuda_toolkit, build) == 2)
        TEXT_FORMAT(nvcc->summary, "nvcc %s", build);
}

/* The driver's folder for the GPU, and what it says there; or NULL. */
static char *find_information(const char *root, const char *id, struct buffer *text)
{
    AUTO(strings_free) struct strings paths = {0};
    struct error ignored;

    mounts_glob(root, "/proc/driver/nvidia/gpus/*/information", &paths);
    EACH (path, paths) {
        buffer_free(text);
        if (file_read(*path, INFORMATION_BYTES_MAX, text, &ignored) == 0 &&
            strstr(buffer_text(text), id))
            return file_folder_of(*path);
    }
    return NULL;
}

/* The N of the GPU's /dev/nvidiaN, which need not be its CUDA ordinal; or -1. */
static long find_minor(const char *root, const char *id)
{
    static const char key[] = "Device Minor:";
    AUTO(buffer_free) struct buffer text = {0};
    AUTO_FREE char *folder = find_information(root, id, &text);
    const char *line = folder ? strstr(buffer_text(&text), key) : NULL;

    return line ? strtol(line + strlen(key), NULL, 10) : -1;
}

static char *find_bus(const char *root, const char *id)
{
    AUTO(buffer_free) struct buffer text = {0};
    AUTO_FREE char *folder = find_information(root, id, &text);

    return folder ? xstrdup(strrchr(folder, '/') + 1) : NULL;
}

static bool find_files(const char *root, const char *id, struct strings *files)
{
    AUTO(strings_free) struct strings all = {0};
    AUTO_FREE char *own = xasprintf("%s/dev/nvidia%ld", root, find_minor(root, id));

    mounts_glob(root, "/dev/nvidiactl", files);
    mounts_glob(root, "/dev/nvidia-uvm*", files);
    mounts_glob(root, "/dev/nvidia[0-9]*", &all);
    if (strings_has(&all, own)) {
        strings_add(files, own);
        return true;
    }
    /* The driver lists no MIG slice by its id, and a slice is opened through these. */
    mounts_glob(root, "/dev/nvidia-caps", files);
    strings_extend(files, &all);
    return all.count <= 1;
}

const struct device_support cuda_support = {
    .missing_compiler =
        "nvcc is missing: it is not on PATH, under CUDA_HOME or under /usr/local/cuda",
    .add_flags = add_flags,
    .toolkit_variable = "CUDA_HOME",
    .toolkit_folder = "/usr/local/cuda",
    .read_version = read_version,
    .visible_variable = "CUDA_VISIBLE_DEVICES",
    .find_files = find_files,
    .find_bus = find_bus,
};
