/* It is only compiled and linked, which shows that nvcc works for an extension. */
#include <cuda_runtime.h>

__global__ void negate(float *values)
{
    values[threadIdx.x] = -values[threadIdx.x];
}
