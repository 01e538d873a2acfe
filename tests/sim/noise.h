/* Seeded randomness for the simulations. */
#pragma once

#include <stdint.h>

/* A log-normal factor around 1. The deviation is a standard one, of its logarithm. */
double noise(uint64_t *seed, double deviation);
double uniform(uint64_t *seed); /* From 0 to 1. */
