#include "worker/timing/cuda/gpu.h"

#include "common/base/digest.h"
#include "common/base/text.h"
#include "embedded/cuda_kernels.h"

enum {
    BLOCK_THREADS = 256,
    BLOCKS_PER_MULTIPROCESSOR = 8
};

static int read_uuid(struct gpu *gpu, struct error *err)
{
    CUuuid uuid;
    char hex[2 * sizeof(uuid.bytes) + 1];

    if (DRIVER_CALL(gpu->driver, err, cuDeviceGetUuid, &uuid, gpu->device) < 0)
        return -1;
    hex_encode(hex, uuid.bytes, sizeof(uuid.bytes));
    TEXT_FORMAT(gpu->uuid, "%.8s-%.4s-%.4s-%.4s-%.12s", hex, hex + 8, hex + 12, hex + 16, hex + 20);
    return 0;
}

static int read_properties(struct gpu *gpu, struct error *err)
{
    const struct driver *driver = gpu->driver;
    const struct {
        CUdevice_attribute name;
        int *value;
    } attributes[] = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &gpu->major},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &gpu->minor},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &gpu->multiprocessors},
        {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, &gpu->l2_bytes},
    };

    for (size_t i = 0; i < COUNT_OF(attributes); i++)
        if (DRIVER_CALL(driver, err, cuDeviceGetAttribute, attributes[i].value, attributes[i].name,
                        gpu->device) < 0)
            return -1;
    if (DRIVER_CALL(driver, err, cuDeviceGetName, gpu->name, sizeof(gpu->name), gpu->device) < 0 ||
        DRIVER_CALL(driver, err, cuDeviceTotalMem, &gpu->memory_bytes, gpu->device) < 0)
        return -1;
    return read_uuid(gpu, err);
}

static int load_kernels(struct gpu *gpu, struct error *err)
{
    static const char *const names[GPU_KERNEL_COUNT] = {
        [GPU_FILL] = "reprise_fill",       [GPU_SET] = "reprise_set",
        [GPU_COMPARE] = "reprise_compare", [GPU_SPIN] = "reprise_spin",
        [GPU_NORMAL] = "reprise_normal",
    };
    const struct driver *driver = gpu->driver;

    if (DRIVER_CALL(driver, err, cuModuleLoadData, &gpu->module, embedded_cuda_kernels[0].data) < 0)
        return -1;
    for (size_t i = 0; i < GPU_KERNEL_COUNT; i++)
        if (DRIVER_CALL(driver, err, cuModuleGetFunction, &gpu->kernels[i], gpu->module, names[i]) <
            0)
            return -1;
    return 0;
}

int gpu_open(struct gpu *gpu, const struct driver *driver, int ordinal, struct error *err)
{
    *gpu = (struct gpu){.driver = driver, .stream = CU_STREAM_LEGACY};
    if (DRIVER_CALL(driver, err, cuDeviceGet, &gpu->device, ordinal) < 0 ||
        read_properties(gpu, err) < 0)
        return FAIL_WRAP(err, "GPU %d", ordinal);
    if (DRIVER_CALL(driver, err, cuDevicePrimaryCtxRetain, &gpu->context, gpu->device) < 0 ||
        DRIVER_CALL(driver, err, cuCtxSetCurrent, gpu->context) < 0 ||
        DRIVER_CALL(driver, err, cuStreamCreate, &gpu->capture_stream, CU_STREAM_DEFAULT) < 0 ||
        load_kernels(gpu, err) < 0)
        return FAIL_WRAP(err, "GPU %d, %s", ordinal, gpu->name);
    return 0;
}

/* After a kernel's fault every call fails, and the process's end frees what is left. */
void gpu_close(struct gpu *gpu)
{
    if (gpu->module)
        gpu->driver->cuModuleUnload(gpu->module);
    if (gpu->capture_stream)
        gpu->driver->cuStreamDestroy(gpu->capture_stream);
    if (gpu->context) {
        gpu->driver->cuCtxSetCurrent(NULL);
        gpu->driver->cuDevicePrimaryCtxRelease(gpu->device);
    }
    *gpu = (struct gpu){0};
}

int gpu_launch(struct gpu *gpu, enum gpu_kernel kernel, size_t items, void **parameters,
               struct error *err)
{
    const size_t blocks_max = (size_t)gpu->multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
    const size_t wanted = items / BLOCK_THREADS + 1;
    const unsigned blocks = (unsigned)(wanted < blocks_max ? wanted : blocks_max);

    gpu->launches++;
    return DRIVER_CALL(gpu->driver, err, cuLaunchKernel, gpu->kernels[kernel], blocks, 1, 1,
                       BLOCK_THREADS, 1, 1, 0, gpu->stream, parameters, NULL);
}
