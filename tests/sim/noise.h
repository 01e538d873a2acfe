/* Seeded randomness for the simulations. */
#pragma once

#include <stdint.h>

#include "common/profile/timings.h"

/* A log-normal factor around 1. The deviation is a standard one, of its logarithm. */
double noise(uint64_t *seed, double deviation);
double uniform(uint64_t *seed); /* From 0 to 1. */

/* A rerun's trials, until the worker would stop. The rules see a trial only through its value, so
 * one sample of one case stands for it, and the profile must ask for no more. */
void noisy_trials(uint64_t *seed, double ns, const struct profile *profile,
                  struct timings *timings);
