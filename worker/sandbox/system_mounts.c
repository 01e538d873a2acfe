#include "worker/sandbox/system_mounts.h"

#include <glob.h>
#include <string.h>

#include "common/base/file.h"
#include "worker/installed/headers.h"
#include "worker/installed/installation.h"

enum {
    INFORMATION_BYTES_MAX = 64 << 10
};

/* Not all of /etc: a worker that runs as root owns the secrets there. */
/* clang-format off */
static const char *const system_paths[] = {
    "/usr", "/bin", "/sbin", "/lib*", "/sys", "/nix/store",
    "/etc/alternatives", "/etc/ld.so.*", "/etc/passwd", "/etc/group", "/etc/nsswitch.conf",
    "/etc/localtime", "/etc/os-release", "/etc/python3*", "/etc/nvcc.profile",
};
/* clang-format on */

static void find(const char *root, const char *pattern, struct strings *paths)
{
    AUTO_FREE char *whole = xasprintf("%s%s", root, pattern);
    glob_t found = {0};

    if (glob(whole, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            strings_add(paths, found.gl_pathv[i]);
    globfree(&found);
}

/* A compiler in PREFIX/bin has its headers and libraries under PREFIX. */
static void add_compiler(struct mounts *mounts, const char *path)
{
    if (!path)
        return;

    AUTO_FREE char *real = file_absolute(path);
    AUTO_FREE char *folder = file_folder_of(real);
    AUTO_FREE char *prefix = file_folder_of(folder);
    mounts_add(mounts, path, MOUNT_READ);
    mounts_add_inferred(mounts, folder);
    if (text_ends_with(folder, "/bin"))
        mounts_add_inferred(mounts, prefix);
}

/* A driver's folder may hold only links to its libraries. */
static void add_libraries(struct mounts *mounts, const char *folder)
{
    AUTO(strings_free) struct strings libraries = {0};
    AUTO_FREE char *real = file_absolute(folder);
    AUTO_FREE char *inside = xasprintf("%s/", real);

    mounts_add_inferred(mounts, folder);
    find(folder, "/*.so*", &libraries);
    EACH (library, libraries) {
        AUTO_FREE char *target = file_absolute(*library);

        if (!text_starts_with(target, inside))
            mounts_add(mounts, *library, MOUNT_READ);
    }
}

static void add_each(struct mounts *mounts, const char *variable,
                     void (*add)(struct mounts *mounts, const char *folder))
{
    AUTO(strings_free) struct strings folders = {0};

    toolchains_split_path(getenv(variable), &folders);
    EACH (folder, folders)
        add(mounts, *folder);
}

void system_mounts_add(struct mounts *mounts, const struct toolchains *toolchains)
{
    AUTO(strings_free) struct strings paths = {0};
    AUTO(strings_free) struct strings headers = {0};

    for (size_t i = 0; i < COUNT_OF(system_paths); i++)
        find("", system_paths[i], &paths);
    strings_add_take(&paths, installation_path("../bin"));
    strings_add_take(&paths, installation_path("../lib/reprise"));
    EACH (path, paths)
        mounts_add(mounts, *path, MOUNT_READ);
    add_each(mounts, "PATH", mounts_add_inferred);
    add_each(mounts, "LD_LIBRARY_PATH", add_libraries);
    mounts_add_inferred(mounts, getenv("CUDA_HOME"));
    mounts_add_inferred(mounts, "/usr/local/cuda");
    headers_find(&headers);
    EACH (folder, headers)
        mounts_add_inferred(mounts, *folder);
    add_compiler(mounts, toolchains->c.path);
    add_compiler(mounts, toolchains->cxx.path);
    add_compiler(mounts, toolchains->cuda.path);
}

/* The driver's folder for the GPU, and what it says there; or NULL. */
static char *find_information(const char *root, const char *id, struct buffer *text)
{
    AUTO(strings_free) struct strings paths = {0};
    struct error ignored;

    find(root, "/proc/driver/nvidia/gpus/*/information", &paths);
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

char *system_mounts_find_bus(const char *root, const char *id)
{
    AUTO(buffer_free) struct buffer text = {0};
    AUTO_FREE char *folder = find_information(root, id, &text);

    return folder ? xstrdup(strrchr(folder, '/') + 1) : NULL;
}

bool system_mounts_find_gpu(const char *root, const char *id, struct strings *files)
{
    AUTO(strings_free) struct strings all = {0};
    AUTO_FREE char *own = xasprintf("%s/dev/nvidia%ld", root, find_minor(root, id));

    find(root, "/dev/nvidiactl", files);
    find(root, "/dev/nvidia-uvm*", files);
    find(root, "/dev/nvidia[0-9]*", &all);
    if (strings_has(&all, own)) {
        strings_add(files, own);
        return true;
    }
    /* The driver lists no MIG slice by its id, and a slice is opened through these. */
    find(root, "/dev/nvidia-caps", files);
    strings_extend(files, &all);
    return all.count <= 1;
}
