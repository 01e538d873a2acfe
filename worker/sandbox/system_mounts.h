/* What compiling and running kernels takes of this machine. */
#pragma once

#include "worker/installed/toolchain.h"
#include "worker/sandbox/mounts.h"

/* The system's programs and libraries, the toolkits wherever they lie, and our own programs. */
void system_mounts_add(struct mounts *mounts, const struct toolchains *toolchains);

/* Adds the device files that the GPU with this id needs, looking at /dev and /proc under `root`,
 * which is "" for the machine's own. False when they may include another GPU's. */
bool system_mounts_find_gpu(const char *root, const char *id, struct strings *files);

/* Its PCI address, for the caller to free; or NULL. */
char *system_mounts_find_bus(const char *root, const char *id);
