#include "tests/sim/noise.h"

#include <math.h>

#include "tests/unit/support/sample.h"

double uniform(uint64_t *seed)
{
    return ((double)sample_random(seed) + 0.5) / 0x1p32;
}

/* By Box and Muller's method. */
double noise(uint64_t *seed, double deviation)
{
    const double radius = uniform(seed);

    return exp(deviation * sqrt(-2 * log(radius)) * cos(2 * M_PI * uniform(seed)));
}
