/* NVML. It numbers the GPUs in the reverse of CUDA's order. Misuse aborts.
 *
 * Its settings, which nvml_settings.h says more about, with their defaults:
 *
 *   driver                     580.0
 *   sm_mhz, memory_mhz         1965, 3996; these are also the highest
 *   throttle_reasons           0, as NVML's bits
 *   temperature_c, power_w     40, 200
 *   power_limit_w              1000
 *   ecc, ecc_errors            1, 0: the mode, and the count of uncorrected errors
 *   mig                        0
 *   foreign_processes          0; also graphics_processes and mps_clients
 *   hides_processes            0; with 1 it lists none, not even the caller
 *   listed_mib, unlisted_mib   500, 0: the memory of each listed process, and what else is in use
 *   numa_node                  none: the GPU's memory is no NUMA node
 *   xid                        each further line is an event for those who listen already
 *   nvml_error                 what every call on a device returns; 15 is a lost GPU
 *   FUNCTION                   what that call on a device returns, as in nvmlDeviceGetClockInfo = 3
 *   nvml_hang                  while it is 1, no call on a device returns
 */
#include <nvml.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/standin/nvml_settings.h"
#include "tests/standin/standin.h"

enum {
    HIGHEST_SM_MHZ = 1965,
    HIGHEST_MEMORY_MHZ = 3996,
    SETS_MAX = 16,
    POLL_MS = 10,
};

struct nvmlDevice_st {
    int gpu;
};

struct nvmlEventSet_st {
    bool alive;
    nvmlDevice_t device; /* NULL until one is registered. */
    size_t heard;
};

static int starts;
static struct nvmlDevice_st devices[STANDIN_GPUS_MAX];
static struct nvmlEventSet_st sets[SETS_MAX];
static size_t set_count;

static void require_start(const char *call)
{
    if (starts == 0)
        standin_trap("%s is called while NVML is not started", call);
}

static nvmlReturn_t enter(nvmlDevice_t device, const char *call)
{
    require_start(call);
    if (device < devices || device >= devices + standin_gpu_count())
        standin_trap("%s is given a bad handle", call);
    while (nvml_setting(device->gpu, "nvml_hang", 0))
        usleep(POLL_MS * 1000);
    return (nvmlReturn_t)nvml_setting(device->gpu, call,
                                      nvml_setting(device->gpu, "nvml_error", 0));
}

#define ENTER(device)                                      \
    const nvmlReturn_t injected = enter(device, __func__); \
    if (injected != NVML_SUCCESS)                          \
    return injected

static unsigned setting(nvmlDevice_t device, const char *key, int64_t fallback)
{
    return (unsigned)nvml_setting(device->gpu, key, fallback);
}

nvmlReturn_t nvmlInit(void)
{
    for (int index = 0; index < standin_gpu_count(); index++)
        devices[index].gpu = standin_gpu_count() - 1 - index;
    starts++;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlShutdown(void)
{
    require_start(__func__);
    starts--;
    return NVML_SUCCESS;
}

const char *nvmlErrorString(nvmlReturn_t result)
{
    switch (result) {
    case NVML_ERROR_NOT_SUPPORTED:
        return "Not Supported";
    case NVML_ERROR_NO_PERMISSION:
        return "Insufficient Permissions";
    case NVML_ERROR_NOT_FOUND:
        return "Not Found";
    case NVML_ERROR_GPU_IS_LOST:
        return "GPU is lost";
    default:
        return "Unknown Error";
    }
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *version, unsigned length)
{
    require_start(__func__);
    if (snprintf(version, length, "%s", standin_text("driver", "580.0")) >= (int)length)
        return NVML_ERROR_INSUFFICIENT_SIZE;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex(unsigned index, nvmlDevice_t *device)
{
    require_start(__func__);
    if (index >= (unsigned)standin_gpu_count())
        return NVML_ERROR_INVALID_ARGUMENT;
    *device = &devices[index];
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char *uuid, nvmlDevice_t *device)
{
    char known[41];

    require_start(__func__);
    for (int index = 0; index < standin_gpu_count(); index++) {
        standin_uuid_text(devices[index].gpu, known);
        if (strcmp(uuid, known) == 0) {
            *device = &devices[index];
            return enter(*device, __func__);
        }
    }
    return NVML_ERROR_NOT_FOUND;
}

/* No handle here is a slice's. */
nvmlReturn_t nvmlDeviceGetDeviceHandleFromMigDeviceHandle(nvmlDevice_t migDevice,
                                                          nvmlDevice_t *device)
{
    (void)device;
    ENTER(migDevice);
    return NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned *currentMode, unsigned *pendingMode)
{
    ENTER(device);
    *currentMode = *pendingMode = setting(device, "mig", NVML_DEVICE_MIG_DISABLE);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *clock)
{
    ENTER(device);
    if (type == NVML_CLOCK_SM)
        nvml_count_reading();
    *clock = type == NVML_CLOCK_MEM ? setting(device, "memory_mhz", HIGHEST_MEMORY_MHZ)
                                    : setting(device, "sm_mhz", HIGHEST_SM_MHZ);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *clock)
{
    ENTER(device);
    *clock = type == NVML_CLOCK_MEM ? HIGHEST_MEMORY_MHZ : HIGHEST_SM_MHZ;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t device,
                                                    unsigned long long *clocksEventReasons)
{
    ENTER(device);
    *clocksEventReasons = setting(device, "throttle_reasons", 0);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTemperatureV(nvmlDevice_t device, nvmlTemperature_t *temperature)
{
    ENTER(device);
    if (temperature->version != nvmlTemperature_v1 ||
        temperature->sensorType != NVML_TEMPERATURE_GPU)
        standin_trap("nvmlDeviceGetTemperatureV is given a bad version or sensor");
    temperature->temperature = (int)setting(device, "temperature_c", 40);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned *power)
{
    ENTER(device);
    *power = setting(device, "power_w", 200) * 1000;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t device, unsigned *limit)
{
    ENTER(device);
    *limit = setting(device, "power_limit_w", 1000) * 1000;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPersistenceMode(nvmlDevice_t device, nvmlEnableState_t *mode)
{
    ENTER(device);
    *mode = NVML_FEATURE_ENABLED;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetEccMode(nvmlDevice_t device, nvmlEnableState_t *current,
                                  nvmlEnableState_t *pending)
{
    ENTER(device);
    *current = *pending = setting(device, "ecc", 1) ? NVML_FEATURE_ENABLED : NVML_FEATURE_DISABLED;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t errorType,
                                         nvmlEccCounterType_t counterType,
                                         unsigned long long *eccCounts)
{
    (void)counterType;
    ENTER(device);
    if (!setting(device, "ecc", 1))
        return NVML_ERROR_NOT_SUPPORTED;
    *eccCounts =
        errorType == NVML_MEMORY_ERROR_TYPE_UNCORRECTED ? setting(device, "ecc_errors", 0) : 0;
    return NVML_SUCCESS;
}

static uint64_t listed_bytes(nvmlDevice_t device)
{
    return (uint64_t)setting(device, "listed_mib", 500) << 20;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t *memory)
{
    ENTER(device);
    if (memory->version != nvmlMemory_v2)
        standin_trap("nvmlDeviceGetMemoryInfo_v2 is given a bad version");

    const unsigned processes =
        1 + setting(device, "foreign_processes", 0) + setting(device, "graphics_processes", 0);
    memory->total = (uint64_t)standin_number("memory_bytes", INT64_C(80) << 30);
    memory->reserved = 0;
    memory->used =
        processes * listed_bytes(device) + ((uint64_t)setting(device, "unlisted_mib", 0) << 20);
    memory->free = memory->total - memory->used;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetNumaNodeId(nvmlDevice_t device, unsigned *node)
{
    ENTER(device);
    *node = setting(device, "numa_node", UINT32_MAX);
    return *node == UINT32_MAX ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
}

/* As in a container, no id is that of a process in sight. */
static nvmlReturn_t list(nvmlDevice_t device, unsigned found, unsigned *count,
                         nvmlProcessInfo_t *infos)
{
    const unsigned room = *count;

    if (room > 0 && !infos)
        standin_trap("a list of processes has room, and no memory");
    *count = setting(device, "hides_processes", 0) ? 0 : found;
    if (*count > room)
        return NVML_ERROR_INSUFFICIENT_SIZE;
    for (unsigned i = 0; i < *count; i++)
        infos[i] = (nvmlProcessInfo_t){.pid = 5000000 + i, .usedGpuMemory = listed_bytes(device)};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t device, unsigned *infoCount,
                                                  nvmlProcessInfo_t *infos)
{
    ENTER(device);
    return list(device, 1 + setting(device, "foreign_processes", 0), infoCount, infos);
}

nvmlReturn_t nvmlDeviceGetMPSComputeRunningProcesses(nvmlDevice_t device, unsigned *infoCount,
                                                     nvmlProcessInfo_t *infos)
{
    ENTER(device);
    return list(device, setting(device, "mps_clients", 0), infoCount, infos);
}

nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses(nvmlDevice_t device, unsigned *infoCount,
                                                   nvmlProcessInfo_t *infos)
{
    ENTER(device);
    return list(device, setting(device, "graphics_processes", 0), infoCount, infos);
}

static void check_set(nvmlEventSet_t set, const char *call)
{
    require_start(call);
    if (set < sets || set >= sets + set_count || !set->alive)
        standin_trap("%s is given a bad event set", call);
}

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t *set)
{
    require_start(__func__);
    if (set_count == SETS_MAX)
        standin_trap("there are too many event sets");
    *set = &sets[set_count++];
    (*set)->alive = true;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t device, unsigned long long eventTypes,
                                      nvmlEventSet_t set)
{
    int64_t xid;

    ENTER(device);
    check_set(set, __func__);
    if (eventTypes != nvmlEventTypeXidCriticalError || set->device)
        standin_trap("only the Xids of one device are modelled");
    set->device = device;
    set->heard = nvml_setting_lines(device->gpu, "xid", 0, &xid);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlEventSetWait(nvmlEventSet_t set, nvmlEventData_t *data, unsigned timeoutms)
{
    check_set(set, __func__);
    for (unsigned waited_ms = 0;; waited_ms += POLL_MS) {
        int64_t xid = 0;

        ENTER(set->device);
        if (nvml_setting_lines(set->device->gpu, "xid", set->heard, &xid) > set->heard) {
            set->heard++;
            *data = (nvmlEventData_t){set->device, nvmlEventTypeXidCriticalError,
                                      (unsigned long long)xid, UINT32_MAX, UINT32_MAX};
            return NVML_SUCCESS;
        }
        if (waited_ms >= timeoutms)
            return NVML_ERROR_TIMEOUT;
        usleep(POLL_MS * 1000);
    }
}

nvmlReturn_t nvmlEventSetFree(nvmlEventSet_t set)
{
    check_set(set, __func__);
    set->alive = false;
    return NVML_SUCCESS;
}
