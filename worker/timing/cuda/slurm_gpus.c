#include "worker/timing/cuda/slurm_gpus.h"

#include <ctype.h>
#include <stdlib.h>

/* Slurm counts along the bus, as NVML does, and CUDA by default puts the fastest first. */
void slurm_gpus_prepare(void)
{
    if (getenv("SLURM_JOB_ID"))
        setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", 0);
}

/* 0 unless it is a list such as 1,3. */
static uint64_t read_indexes(const char *list)
{
    uint64_t set = 0;

    for (char *end;; list = end + 1) {
        const unsigned long index = strtoul(list, &end, 10);

        if (!isdigit((unsigned char)*list) || index >= SLURM_GPUS_MAX || (*end && *end != ','))
            return 0;
        set |= UINT64_C(1) << index;
        if (!*end)
            return set;
    }
}

int slurm_gpus_find(int count, uint64_t *given, struct error *err)
{
    const uint64_t shown = count < SLURM_GPUS_MAX ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
    const char *name = getenv("SLURM_STEP_GPUS") ? "SLURM_STEP_GPUS" : "SLURM_JOB_GPUS";
    const char *list = getenv(name);

    *given = shown;
    if (!getenv("SLURM_JOB_ID") || getenv("CUDA_VISIBLE_DEVICES"))
        return 0;
    if (!list)
        return FAIL(err, "Slurm has given this job no GPU; ask for one with --gres=gpu:1");

    /* The indexes are the node's. A device cgroup shows those GPUs alone, and counts from 0. */
    const uint64_t listed = read_indexes(list);
    if (__builtin_popcountll(listed) == count)
        return 0;
    if (listed == 0 || (listed & ~shown))
        return FAIL(err,
                    "%s is \"%s\", which does not fit the %d GPUs that the driver shows; name the "
                    "job's GPUs in CUDA_VISIBLE_DEVICES",
                    name, list, count);
    *given = listed;
    return 0;
}
