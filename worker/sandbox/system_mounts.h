/* What compiling and running kernels takes of this machine. */
#pragma once

#include "worker/installed/toolchain.h"
#include "worker/sandbox/mounts.h"

/* The system's programs and libraries, the toolkits wherever they lie, and our own programs. */
void system_mounts_add(struct mounts *mounts, const struct toolchains *toolchains);
