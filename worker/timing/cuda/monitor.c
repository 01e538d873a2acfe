#include "worker/timing/cuda/monitor.h"

#include <assert.h>
#include <nvml.h>

#include "worker/timing/cuda/library.h"
#include "worker/timing/xid.h"

#define THERMAL_REASONS \
    (nvmlClocksEventReasonSwThermalSlowdown | nvmlClocksThrottleReasonHwThermalSlowdown)
#define SLOWDOWN_REASONS                                                                      \
    (THERMAL_REASONS | nvmlClocksEventReasonSwPowerCap | nvmlClocksThrottleReasonHwSlowdown | \
     nvmlClocksThrottleReasonHwPowerBrakeSlowdown)

static_assert(THROTTLE_POWER_CAP == nvmlClocksEventReasonSwPowerCap &&
                  THROTTLE_HARDWARE_SLOWDOWN == nvmlClocksThrottleReasonHwSlowdown &&
                  THROTTLE_POWER_BRAKE == nvmlClocksThrottleReasonHwPowerBrakeSlowdown,
              "a health's throttle reasons are NVML's");

enum {
    STEADY_MHZ = 15, /* The largest step between two of a GPU's clocks. */
    LISTED_MAX = 64,
    DRIVER_BYTES = 256 << 20, /* With a hundredth of the card, what no process need account for. */
};

#define NVML_CALLS(X)                               \
    X(nvmlInit)                                     \
    X(nvmlShutdown)                                 \
    X(nvmlErrorString)                              \
    X(nvmlSystemGetDriverVersion)                   \
    X(nvmlDeviceGetHandleByUUID)                    \
    X(nvmlDeviceGetDeviceHandleFromMigDeviceHandle) \
    X(nvmlDeviceGetMigMode)                         \
    X(nvmlDeviceGetClockInfo)                       \
    X(nvmlDeviceGetMaxClockInfo)                    \
    X(nvmlDeviceGetCurrentClocksEventReasons)       \
    X(nvmlDeviceGetTemperatureV)                    \
    X(nvmlDeviceGetPowerUsage)                      \
    X(nvmlDeviceGetEnforcedPowerLimit)              \
    X(nvmlDeviceGetPersistenceMode)                 \
    X(nvmlDeviceGetEccMode)                         \
    X(nvmlDeviceGetTotalEccErrors)                  \
    X(nvmlDeviceGetMemoryInfo_v2)                   \
    X(nvmlDeviceGetNumaNodeId)                      \
    X(nvmlDeviceGetComputeRunningProcesses)         \
    X(nvmlDeviceGetMPSComputeRunningProcesses)      \
    X(nvmlDeviceGetGraphicsRunningProcesses)        \
    X(nvmlEventSetCreate)                           \
    X(nvmlDeviceRegisterEvents)                     \
    X(nvmlEventSetWait)                             \
    X(nvmlEventSetFree)

struct nvml {
    NVML_CALLS(LIBRARY_POINTER)
};

struct monitor {
    struct nvml api;
    bool started;
    nvmlDevice_t device; /* The whole GPU, also for a MIG slice. */
    struct monitor_facts facts;
    bool has_ecc;
    nvmlReturn_t ecc_result_at_start;
    unsigned long long ecc_errors_at_start;
    nvmlEventSet_t events; /* NULL unless it listens. */
};

static int check(const struct monitor *monitor, nvmlReturn_t result, const char *action,
                 struct error *err)
{
    if (result == NVML_SUCCESS)
        return 0;
    return FAIL(err, "NVML cannot %s: %s", action, monitor->api.nvmlErrorString(result));
}

static int start(struct monitor *monitor, struct error *err)
{
    struct nvml *api = &monitor->api;
    const struct library_symbol symbols[] = {NVML_CALLS(LIBRARY_SYMBOL){0}};
    struct monitor_facts *facts = &monitor->facts;

    if (library_load("libnvidia-ml.so.1", symbols, err) < 0)
        return FAIL_WRAP(err, "no usable NVML, which comes with the NVIDIA driver");
    if (check(monitor, api->nvmlInit(), "start", err) < 0)
        return -1;
    monitor->started = true;
    return check(monitor, api->nvmlSystemGetDriverVersion(facts->driver, sizeof(facts->driver)),
                 "read the driver's version", err);
}

/* For a MIG slice, CUDA gives the slice's UUID, or before CUDA 13 that of its GPU. */
static int find_device(struct monitor *monitor, const char *uuid, struct error *err)
{
    const struct nvml *api = &monitor->api;
    struct monitor_facts *facts = &monitor->facts;
    unsigned mode = NVML_DEVICE_MIG_DISABLE;
    unsigned pending_mode;
    nvmlDevice_t slice;

    TEXT_FORMAT(facts->id, "GPU-%s", uuid);
    const nvmlReturn_t whole = api->nvmlDeviceGetHandleByUUID(facts->id, &monitor->device);
    if (whole == NVML_SUCCESS) {
        const nvmlReturn_t result =
            api->nvmlDeviceGetMigMode(monitor->device, &mode, &pending_mode);

        facts->mig = result == NVML_SUCCESS && mode == NVML_DEVICE_MIG_ENABLE;
        return result == NVML_ERROR_NOT_SUPPORTED
                   ? 0
                   : check(monitor, result, "read the MIG mode", err);
    }
    TEXT_FORMAT(facts->id, "MIG-%s", uuid);
    facts->mig = true;
    if (api->nvmlDeviceGetHandleByUUID(facts->id, &slice) != NVML_SUCCESS)
        return check(monitor, whole, "find the GPU by its UUID", err);
    return check(monitor,
                 api->nvmlDeviceGetDeviceHandleFromMigDeviceHandle(slice, &monitor->device),
                 "find the GPU of a MIG slice", err);
}

static nvmlReturn_t read_ecc_errors(const struct monitor *monitor, unsigned long long *count)
{
    return monitor->api.nvmlDeviceGetTotalEccErrors(
        monitor->device, NVML_MEMORY_ERROR_TYPE_UNCORRECTED, NVML_VOLATILE_ECC, count);
}

static void start_counting_ecc(struct monitor *monitor)
{
    nvmlEnableState_t mode;
    nvmlEnableState_t pending_mode;
    const nvmlReturn_t result =
        monitor->api.nvmlDeviceGetEccMode(monitor->device, &mode, &pending_mode);

    monitor->has_ecc =
        result == NVML_SUCCESS ? mode == NVML_FEATURE_ENABLED : result != NVML_ERROR_NOT_SUPPORTED;
    if (monitor->has_ecc)
        monitor->ecc_result_at_start = read_ecc_errors(monitor, &monitor->ecc_errors_at_start);
}

struct monitor *monitor_open(const char *uuid, struct error *err)
{
    struct monitor *monitor = xcalloc(1, sizeof(*monitor));

    if (start(monitor, err) < 0 || find_device(monitor, uuid, err) < 0) {
        monitor_destroy(monitor);
        return NULL;
    }
    start_counting_ecc(monitor);
    return monitor;
}

void monitor_destroy(struct monitor *monitor)
{
    if (monitor && monitor->events)
        monitor->api.nvmlEventSetFree(monitor->events);
    if (monitor && monitor->started)
        monitor->api.nvmlShutdown();
    free(monitor);
}

const struct monitor_facts *monitor_facts(const struct monitor *monitor)
{
    return &monitor->facts;
}

json_t *monitor_settings(const struct monitor *monitor, const struct clocks *clocks)
{
    const struct nvml *api = &monitor->api;
    json_t *settings =
        clocks ? json_pack("{sb}", "clocksLocked", clocks_locked(clocks)) : json_object();
    nvmlEnableState_t mode;
    nvmlEnableState_t pending_mode;
    unsigned limit_mw;

    if (api->nvmlDeviceGetEnforcedPowerLimit(monitor->device, &limit_mw) == NVML_SUCCESS &&
        limit_mw)
        json_object_set_new(settings, "powerLimitWatts", json_real(limit_mw / 1000.0));
    if (api->nvmlDeviceGetPersistenceMode(monitor->device, &mode) == NVML_SUCCESS)
        json_object_set_new(settings, "persistenceMode",
                            json_boolean(mode == NVML_FEATURE_ENABLED));
    if (api->nvmlDeviceGetEccMode(monitor->device, &mode, &pending_mode) == NVML_SUCCESS)
        json_object_set_new(settings, "eccEnabled", json_boolean(mode == NVML_FEATURE_ENABLED));
    return settings;
}

/* `needed` names a reading without which the device cannot be called healthy. It is NULL for one
 * that is only recorded. */
static bool was_read(const struct monitor *monitor, nvmlReturn_t result, const char *needed,
                     struct health *health)
{
    const bool lost = result == NVML_ERROR_GPU_IS_LOST || result == NVML_ERROR_RESET_REQUIRED;

    if (lost && !*health->hardware_fault)
        TEXT_FORMAT(health->hardware_fault, "NVML reports: %.200s",
                    monitor->api.nvmlErrorString(result));
    if (result != NVML_SUCCESS && needed && !*health->unread)
        TEXT_FORMAT(health->unread, "NVML cannot read %s: %.200s", needed,
                    monitor->api.nvmlErrorString(result));
    return result == NVML_SUCCESS;
}

static void read_clock(const struct monitor *monitor, nvmlClockType_t type, const char *name,
                       struct range *range, struct health *health)
{
    unsigned mhz = 0;
    const nvmlReturn_t result = monitor->api.nvmlDeviceGetClockInfo(monitor->device, type, &mhz);

    /* A range cannot hold a zero, which would so go unseen. */
    if (was_read(monitor, result == NVML_SUCCESS && mhz == 0 ? NVML_ERROR_NO_DATA : result, name,
                 health))
        range_add(range, mhz);
}

static void read_clocks(const struct monitor *monitor, struct health *health)
{
    unsigned long long reasons;

    read_clock(monitor, NVML_CLOCK_SM, "the SM clock", &health->sm_mhz, health);
    read_clock(monitor, NVML_CLOCK_MEM, "the memory clock", &health->memory_mhz, health);
    if (was_read(monitor,
                 monitor->api.nvmlDeviceGetCurrentClocksEventReasons(monitor->device, &reasons),
                 "the throttle reasons", health)) {
        health->throttle_reasons |= (uint32_t)reasons;
        health->thermal_throttling |= (reasons & THERMAL_REASONS) != 0;
    }
}

static void read_sensors(const struct monitor *monitor, struct health *health)
{
    const struct nvml *api = &monitor->api;
    nvmlTemperature_t sensor = {.version = nvmlTemperature_v1, .sensorType = NVML_TEMPERATURE_GPU};
    unsigned power_mw;

    if (was_read(monitor, api->nvmlDeviceGetTemperatureV(monitor->device, &sensor), NULL, health) &&
        sensor.temperature > 0)
        range_add(&health->temperature_c, sensor.temperature);
    if (was_read(monitor, api->nvmlDeviceGetPowerUsage(monitor->device, &power_mw), NULL, health))
        range_add(&health->power_w, power_mw / 1000);
}

void monitor_read_ecc(const struct monitor *monitor, struct health *health)
{
    const char *name = "the count of ECC errors";
    unsigned long long errors;

    if (monitor->has_ecc && was_read(monitor, monitor->ecc_result_at_start, name, health) &&
        was_read(monitor, read_ecc_errors(monitor, &errors), name, health) &&
        errors > monitor->ecc_errors_at_start && !*health->hardware_fault)
        TEXT_FORMAT(health->hardware_fault, "uncorrected ECC errors rose from %llu to %llu",
                    monitor->ecc_errors_at_start, errors);
}

/* A kind of process that the device cannot have counts as none. */
static int64_t count_listed(const struct monitor *monitor,
                            __typeof__(nvmlDeviceGetComputeRunningProcesses) *list,
                            struct health *health)
{
    unsigned count = 0;
    const nvmlReturn_t result = list(monitor->device, &count, NULL);

    if (result == NVML_ERROR_INSUFFICIENT_SIZE)
        return count;
    if (result != NVML_ERROR_NOT_SUPPORTED)
        was_read(monitor, result, "the list of processes", health);
    return 0;
}

/* In a container NVML's process ids may be the host's, so ours is told apart by count alone. Under
 * MPS the server is the one compute process, and we are one of its clients. */
static void count_processes(const struct monitor *monitor, struct health *health)
{
    const struct nvml *api = &monitor->api;
    const int64_t compute =
        count_listed(monitor, api->nvmlDeviceGetComputeRunningProcesses, health);
    const int64_t clients =
        count_listed(monitor, api->nvmlDeviceGetMPSComputeRunningProcesses, health);
    const int64_t graphics =
        count_listed(monitor, api->nvmlDeviceGetGraphicsRunningProcesses, health);
    const int64_t others = (compute ? compute - 1 : 0) + (clients ? clients - 1 : 0) + graphics;

    if (compute + clients == 0 && !*health->unread)
        TEXT_COPY(health->unread, "NVML does not list our own process, and so may hide others");
    if (others > health->foreign_processes)
        health->foreign_processes = others;
}

int64_t monitor_count_others(const struct monitor *monitor)
{
    struct health seen = {0};

    count_processes(monitor, &seen);
    return seen.foreign_processes;
}

/* A list that cannot be had is named by count_processes(). */
static uint64_t sum_listed_bytes(const struct monitor *monitor,
                                 __typeof__(nvmlDeviceGetComputeRunningProcesses) *list)
{
    nvmlProcessInfo_t processes[LISTED_MAX];
    unsigned count = LISTED_MAX;
    uint64_t bytes = 0;

    if (list(monitor->device, &count, processes) != NVML_SUCCESS)
        return 0;
    for (unsigned i = 0; i < count; i++)
        if (processes[i].usedGpuMemory != (unsigned long long)NVML_VALUE_NOT_AVAILABLE)
            bytes += processes[i].usedGpuMemory;
    return bytes;
}

void monitor_read_foreign_memory(const struct monitor *monitor, struct health *health)
{
    const struct nvml *api = &monitor->api;
    nvmlMemory_v2_t memory = {.version = nvmlMemory_v2};
    unsigned node;

    /* Other slices use the same card; and where the GPU is a NUMA node, so does Linux. */
    if (monitor->facts.mig || api->nvmlDeviceGetNumaNodeId(monitor->device, &node) == NVML_SUCCESS)
        return;

    const nvmlReturn_t result = api->nvmlDeviceGetMemoryInfo_v2(monitor->device, &memory);
    if (result == NVML_ERROR_NOT_SUPPORTED ||
        !was_read(monitor, result, "the memory in use", health))
        return;

    const uint64_t listed_bytes =
        sum_listed_bytes(monitor, api->nvmlDeviceGetComputeRunningProcesses) +
        sum_listed_bytes(monitor, api->nvmlDeviceGetGraphicsRunningProcesses);
    if (memory.used > listed_bytes + DRIVER_BYTES + memory.total / 100)
        health->foreign_memory_bytes = (int64_t)(memory.used - listed_bytes);
}

void monitor_read(const struct monitor *monitor, struct health *health)
{
    read_clocks(monitor, health);
    read_sensors(monitor, health);
    monitor_read_ecc(monitor, health);
    count_processes(monitor, health);
}

bool monitor_listen(struct monitor *monitor, struct health *health)
{
    const struct nvml *api = &monitor->api;
    nvmlEventSet_t events;

    if (!was_read(monitor, api->nvmlEventSetCreate(&events), "Xid events", health))
        return false;
    monitor->events = events;
    return was_read(
        monitor,
        api->nvmlDeviceRegisterEvents(monitor->device, nvmlEventTypeXidCriticalError, events),
        "Xid events", health);
}

enum monitor_news monitor_wait(const struct monitor *monitor, unsigned timeout_ms,
                               struct health *health)
{
    nvmlEventData_t event;
    const nvmlReturn_t result = monitor->api.nvmlEventSetWait(monitor->events, &event, timeout_ms);

    if (result == NVML_ERROR_TIMEOUT)
        return MONITOR_QUIET;
    if (!was_read(monitor, result, "Xid events", health))
        return MONITOR_DEAF;
    if (event.eventType == nvmlEventTypeXidCriticalError)
        xid_note((int64_t)event.eventData, health);
    return MONITOR_EVENT;
}

static bool is_steady(const struct range *mhz)
{
    return mhz->max - mhz->min <= STEADY_MHZ;
}

/* NVML does not tell of a lock. A free GPU under a light load runs at its highest clock, unless
 * power or heat holds it back. */
bool monitor_find_lock(const struct monitor *monitor, struct health *readings, struct clocks *lock)
{
    unsigned highest_mhz;

    *lock = (struct clocks){0};
    if (!was_read(
            monitor,
            monitor->api.nvmlDeviceGetMaxClockInfo(monitor->device, NVML_CLOCK_SM, &highest_mhz),
            "the highest SM clock", readings) ||
        readings->sm_mhz.max == 0 || readings->memory_mhz.max == 0)
        return false;
    if (readings->sm_mhz.max + STEADY_MHZ >= highest_mhz)
        return true;
    if (readings->throttle_reasons & SLOWDOWN_REASONS)
        return false;
    if (is_steady(&readings->sm_mhz) && is_steady(&readings->memory_mhz))
        *lock = (struct clocks){readings->sm_mhz.max, readings->memory_mhz.max};
    return true;
}
