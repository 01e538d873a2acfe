#include "worker/timing/cuda/probe.h"

#include <inttypes.h>

#include "common/base/log.h"
#include "worker/timing/cuda/backend.h"
#include "worker/timing/cuda/slurm_gpus.h"
#include "worker/timing/cuda/trace.h"
#include "worker/timing/description.h"

enum {
    RAMP_MS = 200, /* For a GPU that was idle to reach its clocks. */
    READINGS = 5,
    READING_MS = 10,
    LOADS_MAX = 4, /* What holds a GPU back after heavy work may pass. */
};

static int spin(struct gpu *gpu, uint64_t span_ms, struct error *err)
{
    uint64_t span_ns = span_ms * 1000000;
    void *parameters[] = {&span_ns};

    return gpu_launch(gpu, GPU_SPIN, 1, parameters, err);
}

/* An idle GPU lowers its clocks, so they are read while one block spins. */
static int read_under_load(struct gpu *gpu, const struct monitor *monitor, struct health *readings,
                           struct error *err)
{
    if (spin(gpu, RAMP_MS, err) < 0)
        return -1;
    for (int i = 0; i < READINGS; i++) {
        if (driver_wait(gpu->driver, err) < 0 || spin(gpu, READING_MS, err) < 0)
            return -1;
        monitor_read(monitor, readings);
    }
    return driver_wait(gpu->driver, err);
}

int probe_gpu(struct gpu *gpu, const struct monitor *monitor, int ordinal, json_t *devices,
              struct health *readings, bool *sure, struct error *err)
{
    const struct monitor_facts *facts = monitor_facts(monitor);
    struct clocks clocks;

    *sure = false;
    for (int load = 0; load < LOADS_MAX && !*sure; load++) {
        *readings = (struct health){0};
        if (read_under_load(gpu, monitor, readings, err) < 0)
            return FAIL_WRAP(err, "GPU %d, %s", ordinal, gpu->name);
        *sure = monitor_find_lock(monitor, readings, &clocks);
        if (*readings->hardware_fault)
            break;
    }

    AUTO_FREE char *architecture = xasprintf("sm_%d%d", gpu->major, gpu->minor);
    json_auto_t *settings = monitor_settings(monitor, *sure ? &clocks : NULL);
    const struct description description = {
        .kind = DEVICE_CUDA,
        .id = facts->id,
        .ordinal = ordinal,
        .mig = facts->mig,
        .clocks = clocks,
        .under_load = {readings->sm_mhz.max, readings->memory_mhz.max},
        .vendor = "nvidia",
        .product = gpu->name,
        .architecture = architecture,
        .memory_bytes = gpu->memory_bytes,
        .driver = facts->driver,
        .settings = settings,
    };
    return description_append(&description, devices, err);
}

static int probe_one(const struct driver *driver, int ordinal, json_t *devices, struct error *err)
{
    AUTO(gpu_close) struct gpu gpu = {0};
    struct health readings = {0};
    bool sure;

    if (gpu_open(&gpu, driver, ordinal, err) < 0)
        return -1;

    struct monitor *monitor = monitor_open(gpu.uuid, err);
    const int status =
        monitor ? probe_gpu(&gpu, monitor, ordinal, devices, &readings, &sure, err) : -1;
    monitor_destroy(monitor);
    return status;
}

static int probe_named(const struct driver *driver, const struct probe_choice *choice, int count,
                       uint64_t given, json_t *devices, struct error *err)
{
    EACH (ordinal, choice->ordinals) {
        if (*ordinal >= count)
            return FAIL(err, "this machine has %d GPU%s", count, text_plural(count));
        if (*ordinal >= SLURM_GPUS_MAX || !(given >> *ordinal & 1))
            return FAIL(err, "GPU %" PRId64 " was not given to this job", *ordinal);
        if (probe_one(driver, (int)*ordinal, devices, err) < 0)
            return -1;
    }
    return 0;
}

/* When none works, one that is only late is the one to tell of. */
static int probe_given(const struct driver *driver, uint64_t given, bool only_first,
                       json_t *devices, struct error *err)
{
    struct error failure;

    err->code = ERROR_FAILED;
    for (int ordinal = 0; given; ordinal++, given >>= 1) {
        if (!(given & 1))
            continue;
        if (probe_one(driver, ordinal, devices, &failure) < 0) {
            log_warning("leaving out a GPU: %s", failure.text);
            if (err->code != ERROR_NOT_READY)
                *err = failure;
        } else if (only_first) {
            break;
        }
    }
    return json_array_size(devices) > 0 ? 0 : -1;
}

int cuda_probe(const struct probe_choice *choice, json_t *devices, struct error *err)
{
    struct driver driver;
    uint64_t given;
    int count = 0;

    slurm_gpus_prepare();
    if (driver_load(&driver, err) < 0 || trace_check_available(err) < 0 ||
        DRIVER_CALL(&driver, err, cuDeviceGetCount, &count) < 0)
        return -1;
    if (count == 0)
        return FAIL(err, "the NVIDIA driver sees no GPU");
    if (slurm_gpus_find(count, &given, err) < 0)
        return -1;
    /* A probe would disturb whoever has one of the others. */
    return choice->ordinals.count > 0
               ? probe_named(&driver, choice, count, given, devices, err)
               : probe_given(&driver, given, choice->only_first, devices, err);
}
