/* How many jobs a slot must hold ahead for each to be built when its turn comes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    PACE_KEPT = 16
};

struct pace_lengths {
    size_t added;
    int64_t ms[PACE_KEPT];
};

/* A slot's latest builds, and the times for which its latest jobs had the device. Empty when
 * zeroed. */
struct pace {
    struct pace_lengths builds;
    struct pace_lengths runs;
};

void pace_add(struct pace_lengths *lengths, int64_t ms);

/* From 1 to SLOT_AHEAD_MAX. `building_ms` is the age of the oldest build that has not ended. */
int pace_jobs_ahead(const struct pace *pace, int64_t building_ms);
