#include "worker/timing/cuda/driver.h"

#include <stdbool.h>

/* A kernel's fault fails every later call, whichever that is. */
static enum error_code code_of(CUresult result)
{
    switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY:
        return ERROR_NO_MEMORY;
    case CUDA_ERROR_SYSTEM_NOT_READY:
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
        return ERROR_NOT_READY;
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_LAUNCH_FAILED:
        return ERROR_KERNEL;
    default:
        return ERROR_FAILED;
    }
}

int driver_check(const struct driver *api, CUresult result, const char *call, struct error *err)
{
    const char *name = NULL;
    const char *text = NULL;

    if (result == CUDA_SUCCESS)
        return 0;
    if (api->cuGetErrorName(result, &name) != CUDA_SUCCESS ||
        api->cuGetErrorString(result, &text) != CUDA_SUCCESS)
        return FAIL_AS(err, code_of(result), "%s: CUDA error %d", call, (int)result);
    return FAIL_AS(err, code_of(result), "%s: %s (%s)", call, text, name);
}

int driver_load(struct driver *api, struct error *err)
{
    const struct library_symbol symbols[] = {DRIVER_CALLS(LIBRARY_SYMBOL){0}};
    int version = 0;

    if (library_load("libcuda.so.1", symbols, err) < 0)
        return FAIL_WRAP(err, "no usable NVIDIA driver");
    if (DRIVER_CALL(api, err, cuInit, 0) < 0 ||
        DRIVER_CALL(api, err, cuDriverGetVersion, &version) < 0)
        return -1;
    if (version / 1000 < CUDA_VERSION / 1000)
        return FAIL(err, "the NVIDIA driver supports CUDA %d.%d, and this build needs CUDA %d",
                    version / 1000, version % 1000 / 10, CUDA_VERSION / 1000);
    return 0;
}

static bool points_at_machine(CUresult result)
{
    switch (result) {
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case CUDA_ERROR_NO_DEVICE:
    case CUDA_ERROR_OPERATING_SYSTEM:
    case CUDA_ERROR_UNKNOWN:
        return true;
    default:
        return false;
    }
}

int driver_wait(const struct driver *api, struct error *err)
{
    const CUresult result = api->cuCtxSynchronize();

    if (driver_check(api, result, "waiting for the GPU", err) == 0)
        return 0;
    if (err->code == ERROR_FAILED && !points_at_machine(result))
        err->code = ERROR_KERNEL;
    return -1;
}
