#include "worker/timing/cuda/stopwatch.h"

#include <assert.h>
#include <math.h>

int stopwatch_open(struct stopwatch *watch, const struct gpu *gpu, struct error *err)
{
    *watch = (struct stopwatch){.gpu = gpu};
    if (DRIVER_CALL(gpu->driver, err, cuEventCreate, &watch->start, CU_EVENT_DEFAULT) < 0)
        return -1;
    return DRIVER_CALL(gpu->driver, err, cuEventCreate, &watch->end, CU_EVENT_DEFAULT);
}

void stopwatch_close(struct stopwatch *watch)
{
    if (watch->start)
        watch->gpu->driver->cuEventDestroy(watch->start);
    if (watch->end)
        watch->gpu->driver->cuEventDestroy(watch->end);
    EACH (mark, watch->marks)
        watch->gpu->driver->cuEventDestroy(*mark);
    free(watch->marks.items);
    *watch = (struct stopwatch){0};
}

int stopwatch_start(struct stopwatch *watch, struct error *err)
{
    return DRIVER_CALL(watch->gpu->driver, err, cuEventRecord, watch->start, watch->gpu->stream);
}

static int read_between(const struct stopwatch *watch, CUevent start, CUevent end,
                        int64_t *elapsed_ns, struct error *err)
{
    float elapsed_ms;

    if (DRIVER_CALL(watch->gpu->driver, err, cuEventElapsedTime, &elapsed_ms, start, end) < 0)
        return -1;
    *elapsed_ns = llround(fmax(elapsed_ms * 1e6, 1));
    return 0;
}

int stopwatch_stop(struct stopwatch *watch, int64_t *elapsed_ns, struct error *err)
{
    const struct driver *driver = watch->gpu->driver;
    const CUresult recorded = driver->cuEventRecord(watch->end, watch->gpu->stream);

    /* A kernel's fault fails the recording too, and it is the wait that lays the blame. */
    if (driver_wait(driver, err) < 0 || driver_check(driver, recorded, "cuEventRecord", err) < 0)
        return -1;
    return read_between(watch, watch->start, watch->end, elapsed_ns, err);
}

int stopwatch_reserve(struct stopwatch *watch, size_t pairs, struct error *err)
{
    watch->marked = 0;
    while (watch->marks.count < 2 * pairs) {
        CUevent mark;

        if (DRIVER_CALL(watch->gpu->driver, err, cuEventCreate, &mark, CU_EVENT_DEFAULT) < 0)
            return -1;
        *LIST_ADD(&watch->marks) = mark;
    }
    return 0;
}

int stopwatch_mark(struct stopwatch *watch, struct error *err)
{
    assert(watch->marked < watch->marks.count);
    return DRIVER_CALL(watch->gpu->driver, err, cuEventRecord, watch->marks.items[watch->marked++],
                       watch->gpu->stream);
}

int stopwatch_read_pairs(struct stopwatch *watch, double *times_ns, struct error *err)
{
    const CUevent *marks = watch->marks.items;
    int64_t elapsed_ns;

    if (driver_wait(watch->gpu->driver, err) < 0)
        return -1;
    for (size_t i = 0; i < watch->marked / 2; i++) {
        if (read_between(watch, marks[2 * i], marks[2 * i + 1], &elapsed_ns, err) < 0)
            return -1;
        times_ns[i] = (double)elapsed_ns;
    }
    return 0;
}

int stopwatch_capture(struct stopwatch *watch, struct error *err)
{
    return DRIVER_CALL(watch->gpu->driver, err, cuStreamBeginCapture, watch->gpu->stream,
                       CU_STREAM_CAPTURE_MODE_GLOBAL);
}

/* A graph's first launch also uploads it, so the second is the one to time. */
static int time_launch(struct stopwatch *watch, CUgraphExec executable, int64_t *elapsed_ns,
                       struct error *err)
{
    const struct driver *driver = watch->gpu->driver;
    CUstream stream = watch->gpu->stream;

    if (DRIVER_CALL(driver, err, cuGraphLaunch, executable, stream) < 0 ||
        driver_wait(driver, err) < 0 || stopwatch_start(watch, err) < 0 ||
        DRIVER_CALL(driver, err, cuGraphLaunch, executable, stream) < 0)
        return -1;
    return stopwatch_stop(watch, elapsed_ns, err);
}

int stopwatch_replay(struct stopwatch *watch, int64_t *elapsed_ns, struct error *err)
{
    const struct driver *driver = watch->gpu->driver;
    CUgraphExec executable;
    CUgraph graph;

    if (DRIVER_CALL(driver, err, cuStreamEndCapture, watch->gpu->stream, &graph) < 0) {
        err->code = ERROR_KERNEL;
        return FAIL_WRAP(err, "the solution cannot be captured in a graph");
    }

    int status = DRIVER_CALL(driver, err, cuGraphInstantiate, &executable, graph, 0);
    if (status == 0) {
        status = time_launch(watch, executable, elapsed_ns, err);
        driver->cuGraphExecDestroy(executable);
    }
    driver->cuGraphDestroy(graph);
    return status;
}
