#include "worker/timing/cuda/backend.h"

#include "worker/timing/cuda/probe.h"
#include "worker/timing/cuda/sentinel.h"

static int measure(struct gpu *gpu, const struct monitor *monitor, struct health *health,
                   json_t *report, struct error *err)
{
    json_auto_t *devices = json_array();
    struct sentinels sentinels;
    bool sure;

    /* The light load comes first: the sentinels may draw enough power to move the clocks. */
    if (probe_gpu(gpu, monitor, 0, devices, health, &sure, err) < 0 ||
        sentinel_measure(gpu, &sentinels, err) < 0)
        return -1;
    if (sure)
        json_object_set(report, "device", json_array_get(devices, 0));
    json_object_set_new(report, "sentinel_ns", sentinels_encode(&sentinels));
    return 0;
}

/* After a failure this may say why; otherwise it sees what arrived while the sentinels ran. Their
 * load may have moved the clocks, which so say nothing of a lock. */
static void read_afterwards(const struct monitor *monitor, struct health *health)
{
    struct health reading = {0};

    monitor_read(monitor, &reading);
    reading.sm_mhz = reading.memory_mhz = (struct range){0};
    health_merge(health, &reading);
}

static int calibrate(struct health *health, json_t *report, struct error *err)
{
    struct driver driver;
    AUTO(gpu_close) struct gpu gpu = {0};

    if (driver_load(&driver, err) < 0 || gpu_open(&gpu, &driver, 0, err) < 0)
        return -1;

    struct monitor *monitor = monitor_open(gpu.uuid, err);
    if (!monitor)
        return -1;

    const int status = measure(&gpu, monitor, health, report, err);
    read_afterwards(monitor, health);
    gpu_close(&gpu);
    monitor_read_foreign_memory(monitor, health);
    monitor_destroy(monitor);
    return status;
}

json_t *cuda_calibrate(void)
{
    json_t *report = json_pack("{si}", "version", SENTINEL_VERSION);
    struct health health = {0};
    struct error err;

    if (calibrate(&health, report, &err) < 0)
        json_object_set_new(report, "failure", json_doc_clean_text(err.text));
    json_object_set_new(report, "health", health_encode(&health));
    return report;
}
