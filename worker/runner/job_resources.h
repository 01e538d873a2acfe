/* What a job takes of this worker besides its device: a Python environment and input files. */
#pragma once

#include "worker/machine/inventory.h"
#include "worker/storage/data_folder.h"

/* Empty when zeroed. */
struct job_resources {
    const struct python *python; /* NULL for a native package. */
    json_t *inputs;              /* Paths by digest. */
    json_t *entries;             /* Of the data folder's index. */
    struct slot_info slot;       /* As a rerun states it; its document is owned. */
};

/* Fails when the worker no longer has what the order's slot was chosen for. `data` may be NULL. The
 * order's cases must be the problem's. The caller frees them either way. */
MUST_CHECK int job_resources_make(const struct inventory *inventory, struct data_folder *data,
                                  const struct order *order, const struct problem *problem,
                                  struct job_resources *resources, struct error *err);

/* Fails when an input file is no longer the one that was checked. */
MUST_CHECK int job_resources_check(const struct job_resources *resources, struct error *err);
void job_resources_free(struct job_resources *resources);
