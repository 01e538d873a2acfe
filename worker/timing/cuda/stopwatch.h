/* CUDA events on our stream, around work that is queued or replayed from a graph. */
#pragma once

#include "common/base/alloc.h"
#include "worker/timing/cuda/gpu.h"

struct stopwatch {
    const struct gpu *gpu;
    CUevent start;
    CUevent end;
    LIST(CUevent) marks;
    size_t marked;
};

/* The caller closes it either way. */
MUST_CHECK int stopwatch_open(struct stopwatch *watch, const struct gpu *gpu, struct error *err);
void stopwatch_close(struct stopwatch *watch); /* Accepts a zeroed one. */

/* Stopping waits for the whole context. The time is at least 1. */
MUST_CHECK int stopwatch_start(struct stopwatch *watch, struct error *err);
MUST_CHECK int stopwatch_stop(struct stopwatch *watch, int64_t *elapsed_ns, struct error *err);

/* Many pairs, with no wait until they are read. The first makes that many, so that marking costs
 * only the recording. The last waits for the whole context, and gives each marked pair's time. */
MUST_CHECK int stopwatch_reserve(struct stopwatch *watch, size_t pairs, struct error *err);
MUST_CHECK int stopwatch_mark(struct stopwatch *watch, struct error *err);
MUST_CHECK int stopwatch_read_pairs(struct stopwatch *watch, double *times_ns, struct error *err);

/* Work queued between these two goes into a graph, which the second runs and then times. It fails
 * with ERROR_KERNEL when the work cannot be captured. */
MUST_CHECK int stopwatch_capture(struct stopwatch *watch, struct error *err);
MUST_CHECK int stopwatch_replay(struct stopwatch *watch, int64_t *elapsed_ns, struct error *err);
