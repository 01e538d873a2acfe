/* Where a device's time went. docs/reference/cost.md says what each phase holds. */
#pragma once

#include "common/json/json_schema.h"

enum time_phase {
    TIME_STARTING,
    TIME_COMPILING,
    TIME_INPUTS,
    TIME_REFERENCES,
    TIME_FLUSHING,
    TIME_SAMPLES,
    TIME_CALIBRATION,
    TIME_OTHER,
    TIME_PHASE_COUNT
};

extern const char *const time_phase_names[];

/* All are 0 where nobody has measured them. */
struct phases {
    double seconds[TIME_PHASE_COUNT];
};

void phases_add(struct phases *sum, const struct phases *more, double factor);
double phases_total(const struct phases *phases);

/* An object by name, to the microsecond; NULL when all are 0. */
json_t *phases_encode(const struct phases *phases);
struct phases phases_decode(const json_t *value); /* Accepts NULL. */

extern const struct json_schema phases_schema;
