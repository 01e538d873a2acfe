#include "worker/timing/span.h"

#include <stdlib.h>

enum {
    SKEW_NS = 3000, /* Allowed between the timestamps of work that did run in order. */

    /* How far events may exceed a span. They also see the host's launching and waiting. */
    UNTRACED_FACTOR = 2,
    UNTRACED_SLACK_NS = 100000,
};

static int compare_starts(const void *a, const void *b)
{
    const struct activity *first = a;
    const struct activity *second = b;

    return (first->start_ns > second->start_ns) - (first->start_ns < second->start_ns);
}

static bool is_own_kernel(const struct activity *activity)
{
    return activity->own_stream && activity->kernel;
}

int span_measure(struct activity *activities, size_t count, size_t prepared, int64_t *span_ns,
                 struct error *err)
{
    uint64_t start_ns = 0;
    uint64_t end_ns = 0;
    size_t skipped = 0;

    if (count > 0)
        qsort(activities, count, sizeof(*activities), compare_starts);
    for (size_t i = 0; i < count; i++) {
        const struct activity *activity = &activities[i];

        if (activity->start_ns == 0 || activity->end_ns < activity->start_ns)
            return FAIL(err, "CUPTI gave a record without valid timestamps");

        /* Work on another stream can start before our kernels do, and still belongs to the call. */
        if (is_own_kernel(activity) && skipped < prepared) {
            skipped++;
            continue;
        }
        if (start_ns == 0)
            start_ns = activity->start_ns;
        if (activity->end_ns > end_ns)
            end_ns = activity->end_ns;
    }
    if (skipped < prepared)
        return FAIL(err, "CUPTI recorded %zu of the %zu kernels that prepared the call", skipped,
                    prepared);
    *span_ns = end_ns > start_ns ? (int64_t)(end_ns - start_ns) : start_ns > 0;
    return 0;
}

int span_audit(struct activity *activities, size_t count, size_t prepared, int64_t *span_ns,
               enum escape *escape, struct error *err)
{
    uint64_t opened_ns = 0;
    size_t closing = 0;
    size_t own = 0;

    /* This sorts them, and shows that there is a kernel to close the call. */
    if (span_measure(activities, count, prepared + 1, span_ns, err) < 0)
        return -1;
    for (size_t i = 0; i < count; i++) {
        if (!is_own_kernel(&activities[i]))
            continue;
        if (own++ < prepared)
            opened_ns = activities[i].end_ns;
        closing = i;
    }

    const struct activity closer = activities[closing];
    *escape = ESCAPE_NONE;
    for (size_t i = 0; i < count && *escape != ESCAPE_LATE; i++) {
        if (activities[i].own_stream)
            continue;
        if (activities[i].end_ns > closer.start_ns + SKEW_NS)
            *escape = ESCAPE_LATE;
        else if (activities[i].start_ns + SKEW_NS < opened_ns)
            *escape = ESCAPE_EARLY;
        else if (*escape == ESCAPE_NONE)
            *escape = ESCAPE_INSIDE;
    }
    activities[closing] = activities[count - 1];
    activities[count - 1] = closer;
    return span_measure(activities, count - 1, prepared, span_ns, err);
}

bool span_explains(int64_t span_ns, int64_t bound_ns)
{
    return bound_ns <= UNTRACED_FACTOR * span_ns + UNTRACED_SLACK_NS;
}
