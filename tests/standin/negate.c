/* The stand-ins cannot serve the CUDA runtime, so their nvcc compiles this for the known good
 * package's negate.cu. */
#include <cuda.h>
#include <reprise/kernel.h>

REPRISE_KERNEL int run(const DLTensor *inputs, const DLTensor *outputs, void *stream)
{
    static CUfunction function;
    CUmodule module;
    void *parameters[] = {(void *)&inputs->data, (void *)&outputs->data, inputs->shape};

    if (!function && (cuModuleLoadData(&module, ".entry negate") ||
                      cuModuleGetFunction(&function, module, "negate")))
        return 1;
    return (int)cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, parameters, NULL);
}
