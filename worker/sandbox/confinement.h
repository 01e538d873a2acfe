/* The command line that puts one child into the sandbox. */
#pragma once

#include "worker/sandbox/sandbox.h"

/* What one child has, beyond what all have. */
struct confinement {
    const struct sandbox *sandbox;
    const struct mounts *mounts; /* Or NULL. */
    const char *writable;        /* A folder, held to the cache's limit; or NULL. */
    const char *outbox;          /* A second one, which counts towards that limit; or NULL. */
    const char *start_in;        /* NULL for the scratch folder. */
};

/* Appends the words that go before a program's own. The device may be NULL. The folder is the
 * scratch folder of a sandbox that has none of its own. */
void confinement_command(const struct confinement *confinement, const struct slot_info *device,
                         const char *folder, struct strings *argv);

/* Adds the device files of a device, which may be NULL. False when they may include another's. */
bool confinement_device_files(const struct slot_info *device, struct strings *files);
