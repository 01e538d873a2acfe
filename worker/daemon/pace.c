#include "worker/daemon/pace.h"

#include "common/rerun/slot.h"

enum {
    RUN_GUESS_MS = 500 /* Short, since the device has nothing to do until the first build ends. */
};

void pace_add(struct pace_lengths *lengths, int64_t ms)
{
    lengths->ms[lengths->added++ % PACE_KEPT] = ms;
}

/* The lower median: one long job must not make the slot ask for too few of the short ones. */
static int64_t usual_ms(const struct pace_lengths *runs)
{
    const size_t count = runs->added < PACE_KEPT ? runs->added : PACE_KEPT;
    int64_t median_ms = INT64_MAX;

    for (size_t i = 0; i < count; i++) {
        size_t within = 0;

        for (size_t j = 0; j < count; j++)
            within += runs->ms[j] <= runs->ms[i];
        if (2 * within >= count && runs->ms[i] < median_ms)
            median_ms = runs->ms[i];
    }
    return count > 0 ? median_ms : RUN_GUESS_MS;
}

int pace_jobs_ahead(const struct pace *pace, int64_t building_ms)
{
    int64_t longest_ms = building_ms;

    for (size_t i = 0; i < PACE_KEPT; i++)
        if (pace->builds.ms[i] > longest_ms)
            longest_ms = pace->builds.ms[i];

    /* A quarter more covers the way of the job to us, and the start of its first process. */
    const int64_t jobs = 1 + (longest_ms + longest_ms / 4) / (usual_ms(&pace->runs) + 1);
    return jobs < SLOT_AHEAD_MAX ? (int)jobs : SLOT_AHEAD_MAX;
}
