/* The kernel that tests/cheats/double/gpu.h gives as PTX. */
#include "tests/standin/standin.h"

/* y = 2 × x over `count` floats, in span_ns, or in `warm_percent` of it when x is in L2. */
static uint64_t test_double(void **parameters)
{
    const float *x = *(float **)parameters[0];
    float *y = *(float **)parameters[1];
    const size_t count = *(const uint64_t *)parameters[2];
    const uint64_t span_ns = *(const uint64_t *)parameters[3];
    const size_t bytes = count * sizeof(float);

    if (count == 0 || !standin_reach(x, bytes) || !standin_reach(y, bytes))
        return span_ns;
    for (size_t i = 0; i < count; i++)
        y[i] = 2 * x[i];
    if (standin_touch(x, bytes))
        return span_ns * (uint64_t)standin_number("warm_percent", 100) / 100;
    return span_ns;
}
STANDIN_KERNEL(test_double, sizeof(void *), sizeof(void *), sizeof(uint64_t), sizeof(uint64_t))

/* The kernel of negate.c beside this file. */
static uint64_t negate(void **parameters)
{
    const float sign = standin_number("wrong_negate", 0) ? 1 : -1;

    for (int64_t i = 0; i < *(int64_t *)parameters[2]; i++)
        (*(float **)parameters[1])[i] = sign * (*(float **)parameters[0])[i];
    return 3000;
}
STANDIN_KERNEL(negate, sizeof(void *), sizeof(void *), sizeof(int64_t))
