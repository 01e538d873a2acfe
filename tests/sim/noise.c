#include "tests/sim/noise.h"

#include <math.h>

#include "tests/unit/support/sample.h"

#define TRIAL_DEVIATION 0.01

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

void noisy_trials(uint64_t *seed, double ns, const struct profile *profile, struct timings *timings)
{
    struct case_timings *only_case = LIST_ADD(&timings->cases);

    do {
        double value = ns * noise(seed, TRIAL_DEVIATION);

        timings_add_trial(only_case, &(struct samples){&value, 1});
    } while (only_case->trials.count < TRIALS_MAX && !timings_suffice(timings, profile));
}
