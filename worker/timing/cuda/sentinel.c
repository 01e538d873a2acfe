#include "worker/timing/cuda/sentinel.h"

#include "embedded/sentinel_kernels.h"

enum {
    REPEATS = 7, /* The fastest counts: a busy host can only add time. */
    EMPTY_LAUNCHES = 200,
    COPIES = 8,
    COPY_L2_MULTIPLE = 4,
    VECTOR_BYTES = 16,
    COMPUTE_ROUNDS = 32768,
    BLOCK_THREADS = 256,
    BLOCKS_PER_MULTIPROCESSOR = 8,
};

struct rig {
    const struct gpu *gpu;
    CUmodule module;
    CUevent start;
    CUevent end;
    CUdeviceptr memory; /* Two halves of half_bytes. */
    size_t half_bytes;
};

struct sentinel_load {
    const char *kernel;
    int launches;
    unsigned blocks;
    void **parameters;
};

static void rig_close(struct rig *rig)
{
    const struct driver *driver = rig->gpu->driver;

    if (rig->memory)
        driver->cuMemFree(rig->memory);
    if (rig->start)
        driver->cuEventDestroy(rig->start);
    if (rig->end)
        driver->cuEventDestroy(rig->end);
    if (rig->module)
        driver->cuModuleUnload(rig->module);
}

static int rig_open(struct rig *rig, struct error *err)
{
    const struct driver *driver = rig->gpu->driver;

    rig->half_bytes = COPY_L2_MULTIPLE * (size_t)rig->gpu->l2_bytes;
    if (DRIVER_CALL(driver, err, cuModuleLoadData, &rig->module,
                    embedded_sentinel_kernels[0].data) < 0 ||
        DRIVER_CALL(driver, err, cuEventCreate, &rig->start, CU_EVENT_DEFAULT) < 0 ||
        DRIVER_CALL(driver, err, cuEventCreate, &rig->end, CU_EVENT_DEFAULT) < 0)
        return -1;
    return DRIVER_CALL(driver, err, cuMemAlloc, &rig->memory, 2 * rig->half_bytes);
}

static int time_once(const struct rig *rig, CUfunction kernel, const struct sentinel_load *load,
                     float *elapsed_ms, struct error *err)
{
    const struct driver *driver = rig->gpu->driver;
    CUstream stream = rig->gpu->stream;

    if (DRIVER_CALL(driver, err, cuEventRecord, rig->start, stream) < 0)
        return -1;
    for (int i = 0; i < load->launches; i++)
        if (DRIVER_CALL(driver, err, cuLaunchKernel, kernel, load->blocks, 1, 1, BLOCK_THREADS, 1,
                        1, 0, stream, load->parameters, NULL) < 0)
            return -1;
    if (DRIVER_CALL(driver, err, cuEventRecord, rig->end, stream) < 0 ||
        driver_wait(driver, err) < 0)
        return -1;
    return DRIVER_CALL(driver, err, cuEventElapsedTime, elapsed_ms, rig->start, rig->end);
}

static int time_load(const struct rig *rig, const struct sentinel_load *load, int64_t *fastest_ns,
                     struct error *err)
{
    CUfunction kernel;

    if (DRIVER_CALL(rig->gpu->driver, err, cuModuleGetFunction, &kernel, rig->module,
                    load->kernel) < 0)
        return -1;
    *fastest_ns = INT64_MAX;
    for (int i = 0; i < REPEATS; i++) {
        float elapsed_ms;

        if (time_once(rig, kernel, load, &elapsed_ms, err) < 0)
            return -1;

        const int64_t elapsed_ns = (int64_t)((double)elapsed_ms * 1e6);
        if (elapsed_ns <= 0)
            return FAIL(err, "its events show no time");
        if (elapsed_ns < *fastest_ns)
            *fastest_ns = elapsed_ns;
    }
    return 0;
}

int sentinel_measure(const struct gpu *gpu, struct sentinels *found, struct error *err)
{
    AUTO(rig_close) struct rig rig = {gpu};

    if (rig_open(&rig, err) < 0)
        return FAIL_WRAP(err, "preparing the sentinels");

    const unsigned blocks = (unsigned)gpu->multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
    CUdeviceptr second_half = rig.memory + rig.half_bytes;
    size_t vectors = rig.half_bytes / VECTOR_BYTES;
    float factor = 0.5F;
    unsigned rounds = COMPUTE_ROUNDS;
    const struct sentinel_load loads[SENTINEL_COUNT] = {
        [SENTINEL_LAUNCH] = {"reprise_sentinel_launch", EMPTY_LAUNCHES, 1, NULL},
        [SENTINEL_BANDWIDTH] = {"reprise_sentinel_bandwidth", COPIES, blocks,
                                (void *[]){&rig.memory, &second_half, &vectors}},
        [SENTINEL_COMPUTE] = {"reprise_sentinel_compute", 1, blocks,
                              (void *[]){&rig.memory, &factor, &rounds}},
    };

    for (size_t i = 0; i < SENTINEL_COUNT; i++)
        if (time_load(&rig, &loads[i], &found->ns[i], err) < 0)
            return FAIL_WRAP(err, "the %s sentinel", sentinel_names[i]);
    return 0;
}
