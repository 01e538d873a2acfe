/* One GPU's primary context, which package code shares, with our stream and our kernels. */
#pragma once

#include <stdint.h>

#include "worker/timing/cuda/driver.h"

/* As in kernels.cu, with their parameters. */
enum gpu_kernel {
    GPU_FILL,    /* struct fill_task */
    GPU_SET,     /* void *to, size_t size, uint8_t byte */
    GPU_COMPARE, /* struct compare_task, struct comparison *total */
    GPU_SPIN,    /* uint64_t span_ns */
    GPU_NORMAL,  /* float *to, size_t count, uint64_t seed */
    GPU_KERNEL_COUNT
};

struct gpu {
    const struct driver *driver;
    CUdevice device;
    char name[200];
    char uuid[37]; /* Without the "GPU-" that NVML puts before it. */
    int major;
    int minor;
    int multiprocessors;
    int l2_bytes;
    size_t memory_bytes;
    CUcontext context;
    CUstream stream;         /* The legacy default stream, except while a graph is made and run. */
    CUstream capture_stream; /* The legacy stream cannot be captured. */
    CUmodule module;
    CUfunction kernels[GPU_KERNEL_COUNT];
    size_t launches;
};

/* Makes the context current on this thread. The caller closes the GPU either way. */
MUST_CHECK int gpu_open(struct gpu *gpu, const struct driver *driver, int ordinal,
                        struct error *err);
void gpu_close(struct gpu *gpu); /* Accepts a zeroed one. */

/* Queues a kernel with a thread for each item, or as many as fill the GPU. */
MUST_CHECK int gpu_launch(struct gpu *gpu, enum gpu_kernel kernel, size_t items, void **parameters,
                          struct error *err);
