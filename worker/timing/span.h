/* The time that one call kept a GPU busy, from the activity records around it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/base/error.h"

/* A kernel, a copy or a memset. */
struct activity {
    uint64_t start_ns;
    uint64_t end_ns;
    bool own_stream; /* The one that prepares a call. */
    bool kernel;
};

/* Where a call has work on another stream. */
enum escape {
    ESCAPE_NONE,
    ESCAPE_INSIDE, /* A pair of events sees it. */
    ESCAPE_EARLY,  /* It starts before the first, but is joined. */
    ESCAPE_LATE,   /* It ends after the second. */
};

/* Leaves out the first `prepared` kernels of our own stream, and measures from the earliest start
 * to the latest end of all else. The span is 0 only when nothing else ran. Sorts the activities.
 * Fails when one lacks a timestamp, or when one of ours is missing. */
MUST_CHECK int span_measure(struct activity *activities, size_t count, size_t prepared,
                            int64_t *span_ns, struct error *err);

/* The same, for a call that one more kernel of ours follows. *escape says whether any of the
 * call's work lies outside the two of ours that enclose it, where events would not see it. */
MUST_CHECK int span_audit(struct activity *activities, size_t count, size_t prepared,
                          int64_t *span_ns, enum escape *escape, struct error *err);

/* Whether events that read bound_ns around a call saw little more than its span. */
bool span_explains(int64_t span_ns, int64_t bound_ns);
