/* The CUDA driver API. */
#pragma once

#include <cuda.h>

#include "worker/timing/cuda/library.h"

#define DRIVER_CALLS(X)            \
    X(cuInit)                      \
    X(cuGetErrorName)              \
    X(cuGetErrorString)            \
    X(cuDriverGetVersion)          \
    X(cuDeviceGetCount)            \
    X(cuDeviceGet)                 \
    X(cuDeviceGetName)             \
    X(cuDeviceGetUuid)             \
    X(cuDeviceGetAttribute)        \
    X(cuDeviceTotalMem)            \
    X(cuDevicePrimaryCtxRetain)    \
    X(cuDevicePrimaryCtxRelease)   \
    X(cuCtxSetCurrent)             \
    X(cuCtxSynchronize)            \
    X(cuCtxResetPersistingL2Cache) \
    X(cuStreamCreate)              \
    X(cuStreamDestroy)             \
    X(cuEventCreate)               \
    X(cuEventDestroy)              \
    X(cuEventRecord)               \
    X(cuEventElapsedTime)          \
    X(cuStreamBeginCapture)        \
    X(cuStreamEndCapture)          \
    X(cuGraphInstantiate)          \
    X(cuGraphLaunch)               \
    X(cuGraphExecDestroy)          \
    X(cuGraphDestroy)              \
    X(cuModuleLoadData)            \
    X(cuModuleUnload)              \
    X(cuModuleGetFunction)         \
    X(cuLaunchKernel)              \
    X(cuMemAlloc)                  \
    X(cuMemFree)                   \
    X(cuMemcpyHtoD)                \
    X(cuMemcpyDtoH)                \
    X(cuMemcpyDtoDAsync)

struct driver {
    DRIVER_CALLS(LIBRARY_POINTER)
};

/* Loads and starts the driver. Fails when it sees no GPU, or as ERROR_NOT_READY when the GPUs
 * may yet come. */
MUST_CHECK int driver_load(struct driver *api, struct error *err);

/* Makes a call, and turns its result into 0 or an error that names it. */
#define DRIVER_CALL(api, err, name, ...) driver_check(api, (api)->name(__VA_ARGS__), #name, err)
MUST_CHECK int driver_check(const struct driver *api, CUresult result, const char *call,
                            struct error *err);

/* Waits for every stream of the current context. A failure is ERROR_KERNEL, unless its result
 * points at the machine. */
MUST_CHECK int driver_wait(const struct driver *api, struct error *err);
