/* Which of the GPUs that the driver shows were given to this process by Slurm. Outside a job, all
 * were. docs/reference/slurm.md has the rules. */
#pragma once

#include <stdint.h>

#include "common/base/error.h"

enum {
    SLURM_GPUS_MAX = 64
};

/* Before the driver starts: makes it number the GPUs as Slurm does. */
void slurm_gpus_prepare(void);

/* Sets a bit for each ordinal that may be opened, of the `count` that the driver shows. Fails when
 * there is none, or no telling which. */
MUST_CHECK int slurm_gpus_find(int count, uint64_t *given, struct error *err);
