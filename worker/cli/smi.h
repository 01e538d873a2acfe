/* Reads and sets GPUs' clocks with the nvidia-smi on PATH. */
#pragma once

#include "common/profile/profile.h"

struct smi_gpu {
    struct label index;
    struct label uuid;
    char name[128];
    struct clocks clocks; /* At this moment; 0 for one that cannot be read. */
};

struct smi_gpus {
    struct smi_gpu *items;
    size_t count;
};

/* Every GPU of the machine. The caller frees the list either way. */
MUST_CHECK int smi_list(struct smi_gpus *gpus, struct error *err);
void smi_gpus_free(struct smi_gpus *gpus);

/* By its index, which is nvidia-smi's and need not be CUDA's, or by its UUID. */
const struct smi_gpu *smi_find(const struct smi_gpus *gpus, const char *id, struct error *err);

/* Also turns on persistence mode, without which a lock ends with the GPU's last process. Success
 * does not mean that the clocks hold: read them back. */
MUST_CHECK int smi_lock(const char *uuid, const struct clocks *clocks, struct error *err);
MUST_CHECK int smi_unlock(const char *uuid, struct error *err);
