/* What a device's sentinels usually take, and whether a new reading agrees. It does no I/O.
 * Messages and the manual call a baseline the device's history. */
#pragma once

#include "common/rerun/health.h"

enum {
    BASELINE_SETTLED = 3, /* With fewer readings, the baseline may itself be the outlier. */
    BASELINE_FULL = 15,   /* It then stays as it is, so that a slow decline cannot move it. */
};

/* Readings that agreed with those before them. Empty when zeroed. */
struct baseline {
    struct sentinels readings[BASELINE_FULL];
    size_t count;
};

struct sentinels baseline_usual(const struct baseline *baseline); /* Medians; zeroed when empty. */

/* Appends the first sentinel that is out of its limits, if one is. */
void baseline_find_departure(const struct baseline *baseline, const struct sentinels *reading,
                             bool locked, struct buffer *reason);

/* Judges a reading from an undisturbed device as above, and learns from it if it is within limits.
 * Before a job, one that contradicts a baseline that has not settled replaces it, and passes.
 * Returns whether the baseline changed. */
bool baseline_take(struct baseline *baseline, const struct sentinels *reading, bool locked,
                   bool before_job, struct buffer *reason);
