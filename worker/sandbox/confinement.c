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

    if (sandbox->is_recent)
        ADD_WORDS(argv, "--size", size);
    ADD_WORDS(argv, "--tmpfs", folder);
}

static void add_mounts(const struct confinement *confinement, struct strings *argv)
{
    AUTO(mounts_free) struct mounts mounts = {0};

    mounts_extend(&mounts, &confinement->sandbox->mounts);
    if (confinement->mounts)
        mounts_extend(&mounts, confinement->mounts);
    mounts_add(&mounts, confinement->writable, MOUNT_WRITE);
    mounts_add(&mounts, confinement->outbox, MOUNT_WRITE);
    EACH (folder, confinement->sandbox->hidden)
        mounts_add(&mounts, *folder, MOUNT_HIDDEN);
    mounts_to_options(&mounts, argv);
}

bool confinement_device_files(const struct slot_info *device, struct strings *files)
{
    const struct device_support *support = device ? device_support[device->kind] : NULL;

    return !support || !support->find_files || support->find_files("", device->id, files);
}

static void add_bubblewrap(const struct confinement *confinement, const struct slot_info *device,
                           struct strings *argv)
{
    const struct sandbox *sandbox = confinement->sandbox;
    AUTO(strings_free) struct strings files = {0};

    ADD_WORDS(argv, sandbox->bubblewrap, "--unshare-all", "--die-with-parent", "--as-pid-1",
              "--cap-drop", "ALL", "--hostname", "localhost", "--proc", "/proc", "--dev", "/dev");
    if (sandbox->is_recent)
        ADD_WORDS(argv, "--unshare-user", "--disable-userns");
    confinement_device_files(device, &files);
    EACH (file, files)
        ADD_WORDS(argv, "--dev-bind", *file, *file);
    add_scratch(sandbox, "/dev/shm", argv);
    add_scratch(sandbox, "/tmp", argv);
    add_mounts(confinement, argv);
    ADD_WORDS(argv, "--dir", SANDBOX_SCRATCH, "--remount-ro", "/dev", "--remount-ro", "/",
              "--chdir", confinement->start_in ? confinement->start_in : SANDBOX_SCRATCH, "--");
}

void confinement_command(const struct confinement *confinement, const struct slot_info *device,
                         struct strings *argv)
{
    AUTO_FREE char *warden = installation_path("../bin/" WARDEN_PROGRAM);

    if (confinement->sandbox->bubblewrap)
        add_bubblewrap(confinement, device, argv);
    strings_add_take(argv, file_absolute(warden));
    for (size_t i = 0; i < WARDEN_LIMITS; i++)
        strings_add_take(argv, xasprintf("%" PRId64, confinement->sandbox->limits.most[i]));
    strings_add(argv, confinement->writable ? confinement->writable : "");
    strings_add(argv, confinement->outbox ? confinement->outbox : "");
}
