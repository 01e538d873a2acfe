/* The driver's start, its errors and its devices. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/standin/driver.h"

static bool started;
static int visible[STANDIN_GPUS_MAX];
static int visible_count;

/* The order along the bus is NVML's. GPUs that are denied are not counted. */
static int find_gpu(const char *name, size_t length)
{
    const char *order = getenv("CUDA_DEVICE_ORDER");
    const bool by_bus = order && strcmp(order, "PCI_BUS_ID") == 0;
    char uuid[41];
    int index = 0;

    for (int place = 0; place < standin_gpu_count(); place++) {
        const int gpu = by_bus ? standin_gpu_count() - 1 - place : place;

        if (standin_number("denied", 0) >> gpu & 1)
            continue;
        standin_uuid_text(gpu, uuid);
        if ((length == 1 && *name == '0' + index++) ||
            (length == strlen(uuid) && strncmp(name, uuid, length) == 0))
            return gpu;
    }
    return -1;
}

CUresult cuInit(unsigned flags)
{
    const char *list = getenv("CUDA_VISIBLE_DEVICES");

    if (flags != 0)
        standin_trap("cuInit takes no flags");
    if (standin_number("init_error", 0))
        return (CUresult)standin_number("init_error", 0);
    if (!list)
        list = "0,1,2,3,4,5,6,7";
    for (visible_count = 0; visible_count < STANDIN_GPUS_MAX; visible_count++) {
        const size_t length = strcspn(list, ",");

        visible[visible_count] = find_gpu(list, length);
        if (visible[visible_count] < 0)
            break;
        list += length + (list[length] == ',');
    }
    started = visible_count > 0;
    return started ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

static CUresult describe(CUresult error, bool name, const char **text)
{
#define ERROR(code, words) \
    {                      \
        code, #code, words \
    }
    static const struct {
        CUresult code;
        const char *name;
        const char *words;
    } errors[] = {
        ERROR(CUDA_ERROR_OUT_OF_MEMORY, "out of memory"),
        ERROR(CUDA_ERROR_SYSTEM_NOT_READY, "system not yet initialized"),
        ERROR(CUDA_ERROR_NO_DEVICE, "no CUDA-capable device is detected"),
        ERROR(CUDA_ERROR_ILLEGAL_ADDRESS, "an illegal memory access was encountered"),
        ERROR(CUDA_ERROR_ECC_UNCORRECTABLE, "uncorrectable ECC error encountered"),
        ERROR(CUDA_ERROR_NOT_FOUND, "named symbol not found"),
        ERROR(CUDA_ERROR_STREAM_CAPTURE_UNJOINED, "capturing stream has unjoined work"),
        ERROR(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "a previous error during capture"),
    };

    *text = NULL;
    for (size_t i = 0; i < sizeof(errors) / sizeof(*errors); i++)
        if (errors[i].code == error)
            *text = name ? errors[i].name : errors[i].words;
    return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
    return describe(error, true, pStr);
}

CUresult cuGetErrorString(CUresult error, const char **pStr)
{
    return describe(error, false, pStr);
}

CUresult cuDriverGetVersion(int *driverVersion)
{
    *driverVersion = (int)standin_number("cuda_version", CUDA_VERSION);
    return CUDA_SUCCESS;
}

static void require_start(void)
{
    if (!started)
        standin_trap("the driver is used before cuInit");
}

static int gpu_of(CUdevice device)
{
    require_start();
    if (device < 0 || device >= visible_count)
        standin_trap("there is no device %d", device);
    if (standin_number("others", 0) >> visible[device] & 1)
        standin_trap("the device %d is another job's", device);
    return visible[device];
}

CUresult cuDeviceGetCount(int *count)
{
    require_start();
    *count = visible_count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    require_start();
    *device = ordinal;
    return ordinal >= 0 && ordinal < visible_count ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    gpu_of(dev);
    snprintf(name, (size_t)len, "%s", standin_text("name", "Stand-in GPU"));
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice dev)
{
    standin_uuid(gpu_of(dev), (unsigned char *)uuid->bytes);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev)
{
    gpu_of(dev);
    *bytes = (size_t)standin_number("memory_bytes", MEMORY_BYTES_DEFAULT);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    gpu_of(dev);
    switch (attrib) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        *pi = (int)standin_number("major", 10);
        break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        *pi = (int)standin_number("minor", 0);
        break;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        *pi = (int)standin_number("multiprocessors", 4);
        break;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE:
        *pi = (int)standin_number("l2_bytes", L2_BYTES_DEFAULT);
        break;
    default:
        standin_trap("the device attribute %d is not modelled", (int)attrib);
    }
    return CUDA_SUCCESS;
}
