#pragma once

#include <stddef.h>

/* Of at least one value, none of them NaN. For an even count, the mean of the middle two. */
double median_of(const double *values, size_t count);
