/* How long a job may take, for the workers that leave at a known time. The estimate errs on the
 * long side; docs/reference/scheduling.md has its rules. */
#pragma once

#include "coordinator/schedule/job.h"

enum {
    DURATIONS_KEPT = 16
};

/* A lane's latest attempts. Empty when zeroed. */
struct durations {
    size_t added;
    struct duration {
        int64_t ran_ms;
        size_t cases;
        int64_t counts_until_ms;
    } items[DURATIONS_KEPT];
};

void durations_add(struct durations *durations, size_t cases, int64_t ran_ms, int64_t now_ms);

int64_t duration_allowed_ms(size_t cases); /* From an attempt's start to its deadline. */
int64_t duration_estimate_ms(const struct durations *durations, size_t cases,
                             const struct past_duration *past_duration, int64_t now_ms);
