#include "worker/sandbox/system_mounts.h"

#include "common/base/file.h"
#include "worker/installed/headers.h"
#include "worker/installed/installation.h"
#include "worker/installed/search_path.h"

/* Not all of /etc: a worker that runs as root owns the secrets there. */
/* clang-format off */
static const char *const system_paths[] = {
    "/usr", "/bin", "/sbin", "/lib*", "/sys", "/nix/store",
    "/etc/alternatives", "/etc/ld.so.*", "/etc/passwd", "/etc/group", "/etc/nsswitch.conf",
    "/etc/localtime", "/etc/*-release", "/etc/debian_version", "/etc/python3*", "/etc/mime.types",
    "/etc/nvcc.profile", "/etc/locale.alias",
};
/* clang-format on */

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
    mounts_glob(folder, "/*.so*", &libraries);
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

    search_path_split(getenv(variable), &folders);
    EACH (folder, folders)
        add(mounts, *folder);
}

void system_mounts_add(struct mounts *mounts, const struct toolchains *toolchains)
{
    AUTO(strings_free) struct strings paths = {0};
    AUTO(strings_free) struct strings headers = {0};

    for (size_t i = 0; i < COUNT_OF(system_paths); i++)
        mounts_glob("", system_paths[i], &paths);
    strings_add_take(&paths, installation_path("../bin"));
    strings_add_take(&paths, installation_path("../lib/reprise"));
    EACH (path, paths)
        mounts_add(mounts, *path, MOUNT_READ);
    add_each(mounts, "PATH", mounts_add_inferred);
    add_each(mounts, "LD_LIBRARY_PATH", add_libraries);
    FOR_DEVICE_KINDS (kind) {
        mounts_add_inferred(mounts, toolchains_named_toolkit(kind));
        mounts_add_inferred(mounts, device_support[kind]->toolkit_folder);
    }
    headers_find(&headers);
    EACH (folder, headers)
        mounts_add_inferred(mounts, *folder);
    add_compiler(mounts, toolchains->cxx.path);
    FOR_DEVICE_KINDS (kind)
        add_compiler(mounts, toolchains->of_kind[kind].path);
}
