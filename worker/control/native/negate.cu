#include <cuda_runtime.h>
#include <reprise/kernel.h>

static __global__ void negate(const float *values, float *negated, int64_t length)
{
    for (int64_t i = threadIdx.x; i < length; i += blockDim.x)
        negated[i] = -values[i];
}

REPRISE_KERNEL int run(const DLTensor *inputs, const DLTensor *outputs, void *stream)
{
    negate<<<1, 1024, 0, static_cast<cudaStream_t>(stream)>>>(
        static_cast<const float *>(inputs[0].data), static_cast<float *>(outputs[0].data),
        inputs[0].shape[0]);
    return cudaGetLastError();
}
