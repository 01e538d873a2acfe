/* How long a job may take, for the workers that leave at a known time. The estimate errs on the
 * long side; docs/scheduling.md has its rules. */
#pragma once

#include "coordinator/schedule/job.h"

enum {
    LENGTHS_KEPT = 16
};

/* A lane's latest attempts. Empty when zeroed. */
struct lengths {
    size_t added;
    struct length {
        int64_t ran_ms;
        size_t cases;
        int64_t counts_until_ms;
    } items[LENGTHS_KEPT];
};

void lengths_add(struct lengths *lengths, size_t cases, int64_t ran_ms, int64_t now_ms);

int64_t length_allowed_ms(size_t cases); /* From an attempt's start to its deadline. */
int64_t length_estimate_ms(const struct lengths *lengths, size_t cases, const struct past *past,
                           int64_t now_ms);
