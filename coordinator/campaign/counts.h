/* What one trial does for one case that passes at once, in the order of worker/trial/measure.c. The
 * benchmark counts the same in real trials, and fails where they do more. */
#pragma once

#include "common/profile/sampling.h"

enum {
    ASSUMED_L2_BYTES = 128 << 20,
    CHECKER_ANSWERS = 2, /* For each case, the checker makes so many inputs and references. */
    OPENING_FLUSHES = 2  /* Each trial's process times its flush. */
};

struct trial_terms {
    const struct profile *profile;
    bool is_later;
    bool is_task; /* Its own code judges, and is asked once whether it passes another answer. */
    size_t calls_per_sample;
    struct sampling_plan plan; /* Its samples are those that a round keeps. */
};

struct trial_counts {
    double timed_calls; /* In the samples that are kept. */
    double other_calls;
    double inputs;
    double references;
    double flushed_bytes;
};

double counts_flush_bytes(const struct profile *profile); /* Of a whole one. */
struct trial_counts counts_of_trial(const struct trial_terms *terms);
