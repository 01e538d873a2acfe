/* How many samples a profile takes. These rules are given every time that they need. */
#pragma once

#include "common/profile/timings.h"

enum {
    SAMPLES_OF_SLOW_CASE = 3 /* An adaptive rule's limits on time hold from here on. */
};

/* The counts of one round. */
struct sampling_plan {
    size_t warmup;
    size_t samples;     /* At most. */
    size_t graph_calls; /* In each sample's graph; 0 under any other timer. */
};

/* The calls of a sample, each of which has inputs of that size. */
size_t sampling_calls(const struct profile *profile, size_t input_bytes);

/* Whether the plan depends on the time that one call takes. */
bool sampling_needs_estimate(const struct profile *profile);

/* cycle_ns is the time of one call with its flush. */
struct sampling_plan sampling_plan(const struct profile *profile, double cycle_ns);

/* Whether the profile stops at these samples, which took wall_ms with all their preparation. */
bool sampling_converged(const struct profile *profile, const struct samples *samples,
                        int64_t wall_ms);

/* Refuses a number of samples that the profile cannot give for one case in one trial. */
MUST_CHECK int sampling_check_count(const struct profile *profile, size_t count, struct error *err);
