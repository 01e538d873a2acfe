#include "worker/sandbox/confinement.h"

#include <inttypes.h>

#include "common/base/file.h"
#include "worker/installed/installation.h"
#include "worker/sandbox/warden/warden.h"

enum {
    SPARE_SCRATCH_BYTES = 1 << 20 /* Lets the warden see the limit passed. */
};

#define ADD_WORDS(argv, ...) add_words(argv, (const char *const[]){__VA_ARGS__, NULL})

static void add_words(struct strings *argv, const char *const *words)
{
    for (; *words; words++)
        strings_add(argv, *words);
}

static void add_scratch(const struct sandbox *sandbox, const char *folder, struct strings *argv)
{
    AUTO_FREE char *size =
        xasprintf("%" PRId64, sandbox->limits.most[LIMIT_SCRATCH] + SPARE_SCRATCH_BYTES);

    if (sandbox->style.sizes_scratch)
        ADD_WORDS(argv, "--size", size);
    ADD_WORDS(argv, "--tmpfs", folder);
}

static void gather_mounts(const struct confinement *confinement, struct mounts *mounts)
{
    mounts_extend(mounts, &confinement->sandbox->mounts);
    if (confinement->mounts)
        mounts_extend(mounts, confinement->mounts);
    mounts_add(mounts, confinement->writable, MOUNT_WRITE);
    mounts_add(mounts, confinement->outbox, MOUNT_WRITE);
    EACH (folder, confinement->sandbox->hidden)
        mounts_add(mounts, *folder, MOUNT_HIDDEN);
}

bool confinement_device_files(const struct slot_info *device, struct strings *files)
{
    const struct device_support *support = device ? device_support[device->kind] : NULL;

    return !support || !support->find_files || support->find_files("", device->id, files);
}

static void add_bubblewrap(const struct confinement *confinement, const struct strings *devices,
                           struct mounts *mounts, struct strings *argv)
{
    const struct sandbox *sandbox = confinement->sandbox;

    ADD_WORDS(argv, sandbox->bubblewrap, "--unshare-ipc", "--unshare-pid", "--unshare-net",
              "--unshare-uts", "--unshare-cgroup-try", "--die-with-parent", "--as-pid-1",
              "--cap-drop", "ALL", "--hostname", "localhost", "--proc", "/proc", "--dev", "/dev");
    if (sandbox->style.users == USERS_OWN_AND_LAST)
        ADD_WORDS(argv, "--unshare-user", "--disable-userns");
    else if (sandbox->style.users == USERS_OWN)
        ADD_WORDS(argv, "--unshare-user-try");
    else /* A new /proc lacks what the container's has on top: its GPUs, and no others. */
        ADD_WORDS(argv, "--ro-bind-try", "/proc/driver", "/proc/driver");
    EACH (file, *devices)
        ADD_WORDS(argv, "--dev-bind", *file, *file);
    add_scratch(sandbox, "/dev/shm", argv);
    add_scratch(sandbox, "/tmp", argv);
    mounts_to_options(mounts, argv);
    ADD_WORDS(argv, "--dir", SANDBOX_SCRATCH, "--remount-ro", "/dev", "--remount-ro", "/",
              "--chdir", confinement->start_in ? confinement->start_in : SANDBOX_SCRATCH, "--");
}

void confinement_command(const struct confinement *confinement, const struct slot_info *device,
                         const char *folder, struct strings *argv)
{
    const struct sandbox *sandbox = confinement->sandbox;
    AUTO_FREE char *warden = installation_path("../bin/" WARDEN_PROGRAM);
    AUTO(mounts_free) struct mounts mounts = {0};
    AUTO(strings_free) struct strings devices = {0};

    gather_mounts(confinement, &mounts);
    confinement_device_files(device, &devices);
    if (sandbox->kind == SANDBOX_BUBBLEWRAP)
        add_bubblewrap(confinement, &devices, &mounts, argv);
    strings_add_take(argv, file_absolute(warden));
    for (size_t i = 0; i < WARDEN_LIMITS; i++)
        strings_add_take(argv, xasprintf("%" PRId64, sandbox->limits.most[i]));
    strings_add(argv, confinement->writable ? confinement->writable : "");
    strings_add(argv, confinement->outbox ? confinement->outbox : "");
    if (sandbox->kind == SANDBOX_LANDLOCK) {
        mounts_add(&mounts, folder, MOUNT_WRITE);
        mounts_to_grants(&mounts, argv);
        EACH (file, devices) {
            strings_add(argv, WARDEN_DEVICE);
            strings_add_take(argv, file_absolute(*file));
        }
    }
    strings_add(argv, "--");
}
