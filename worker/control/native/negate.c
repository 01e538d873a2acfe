/* It includes what most kernels do, so that it shows whether those are installed. */
#include <math.h>
#include <reprise/kernel.h>
#include <stdlib.h>
#include <string.h>

REPRISE_KERNEL int run(const DLTensor *inputs, const DLTensor *outputs, void *stream)
{
    const float *values = inputs[0].data;
    float *negated = outputs[0].data;

    (void)stream;
    for (int64_t i = 0; i < inputs[0].shape[0]; i++)
        negated[i] = -values[i];
    return 0;
}
