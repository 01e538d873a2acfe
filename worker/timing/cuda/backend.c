#include "worker/timing/cuda/backend.h"

#include "worker/timing/cuda/monitor.h"
#include "worker/timing/cuda/stopwatch.h"
#include "worker/timing/cuda/trace.h"

enum {
    SET_VECTOR_BYTES = 16,
};

struct backend {
    struct device device;
    const struct profile *profile;
    struct driver driver;
    struct gpu gpu;
    struct monitor *monitor;
    void *flush_memory;
    size_t flush_bytes;
    struct comparison *total;
    struct stopwatch stopwatch;
    size_t launches_when_armed;
    bool traced; /* CUPTI times the present call, and not the stopwatch. */
    bool capturing;
};

static struct backend *backend_of(struct device *device)
{
    return (struct backend *)device;
}

static const struct driver *driver_of(struct device *device)
{
    return &backend_of(device)->driver;
}

static CUdeviceptr address_of(const void *memory)
{
    return (CUdeviceptr)(uintptr_t)memory;
}

static void *allocate(struct device *device, size_t size, struct error *err)
{
    CUdeviceptr address;

    if (DRIVER_CALL(driver_of(device), err, cuMemAlloc, &address, size) < 0) {
        error_wrap(err, "cannot have %s more bytes of the GPU", text_count((int64_t)size).text);
        return NULL;
    }
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

static void release(struct device *device, void *memory, size_t size)
{
    (void)size;
    if (memory)
        driver_of(device)->cuMemFree(address_of(memory));
}

static int copy(struct device *device, void *to, const void *from, size_t size, struct error *err)
{
    return DRIVER_CALL(driver_of(device), err, cuMemcpyDtoDAsync, address_of(to), address_of(from),
                       size, device->stream);
}

static int upload(struct device *device, void *to, const void *from_host, size_t size,
                  struct error *err)
{
    return DRIVER_CALL(driver_of(device), err, cuMemcpyHtoD, address_of(to), from_host, size);
}

static int download(struct device *device, void *to_host, const void *from, size_t size,
                    struct error *err)
{
    return DRIVER_CALL(driver_of(device), err, cuMemcpyDtoH, to_host, address_of(from), size);
}

static int fill(struct device *device, const struct fill_task *task, struct error *err)
{
    void *parameters[] = {(void *)task};

    return gpu_launch(&backend_of(device)->gpu, GPU_FILL, task->word_count, parameters, err);
}

/* A kernel and not cuMemset, so that it makes exactly one record. */
static int set(struct device *device, void *to, uint8_t byte, size_t size, struct error *err)
{
    void *parameters[] = {&to, &size, &byte};

    return gpu_launch(&backend_of(device)->gpu, GPU_SET, size / SET_VECTOR_BYTES, parameters, err);
}

/* From here on, our kernels are a call's preparation, and all else is the call. */
static int begin_records(struct backend *backend, struct error *err)
{
    backend->launches_when_armed = backend->gpu.launches;
    return backend->traced ? trace_clear(err) : 0;
}

/* It follows the filling of the inputs, which a solution can make persisting through our stream. */
static int reset_persisting(struct backend *backend, struct error *err)
{
    const struct driver *driver = &backend->driver;

    if (driver_wait(driver, err) < 0 ||
        driver_check(driver, driver->cuCtxResetPersistingL2Cache(), "resetting persisting L2 lines",
                     err) < 0 ||
        driver_wait(driver, err) < 0)
        return -1;
    return begin_records(backend, err);
}

static int write_flush(struct backend *backend, size_t bytes, struct error *err)
{
    size_t count = bytes / sizeof(float);
    uint64_t seed = backend->gpu.launches;
    void *parameters[] = {&backend->flush_memory, &count, &seed};

    if (count == 0)
        return 0;
    /* A graph is launched twice. */
    backend->device.flushes +=
        (backend->capturing ? 2 : 1) * (double)bytes / (double)backend->flush_bytes;
    if (backend->profile->flush_random)
        return gpu_launch(&backend->gpu, GPU_NORMAL, count, parameters, err);
    return set(&backend->device, backend->flush_memory, 0, bytes, err);
}

static int flush(struct device *device, bool briefly, struct error *err)
{
    struct backend *backend = backend_of(device);

    if (backend->profile->reset_persisting && reset_persisting(backend, err) < 0)
        return -1;

    /* No stream of the call may race its inputs. And events see how long a launch takes, unless it
     * hides behind earlier work: the sources that use them have only the flush there. */
    if (!backend->capturing && driver_wait(&backend->driver, err) < 0)
        return -1;
    briefly = briefly && backend->flush_bytes > BRIEF_FLUSH_BYTES;
    return write_flush(backend, briefly ? BRIEF_FLUSH_BYTES : backend->flush_bytes, err);
}

/* The kernel takes every thread of the GPU, so that kernels on other streams wait too. */
static int hold(struct device *device, int64_t span_ns, struct error *err)
{
    void *parameters[] = {&span_ns};

    return gpu_launch(&backend_of(device)->gpu, GPU_SPIN, SIZE_MAX, parameters, err);
}

static int compare(struct device *device, const struct compare_task *task, struct comparison *found,
                   struct error *err)
{
    struct backend *backend = backend_of(device);
    void *parameters[] = {(void *)task, &backend->total};

    if (set(device, backend->total, 0, sizeof(*found), err) < 0 ||
        gpu_launch(&backend->gpu, GPU_COMPARE, task->count, parameters, err) < 0)
        return -1;
    return download(device, found, backend->total, sizeof(*found), err);
}

static int wait_until_idle(struct device *device, struct error *err)
{
    return driver_wait(driver_of(device), err);
}

static int timer_arm(struct device *device, bool audit, struct error *err)
{
    struct backend *backend = backend_of(device);

    backend->traced = audit || backend->profile->timer == TIMER_CUPTI_SPAN;
    if (driver_wait(&backend->driver, err) < 0 ||
        (backend->traced ? trace_attach(&backend->gpu, err) : trace_detach(err)) < 0)
        return -1;
    return begin_records(backend, err);
}

/* It does not wait, which would let the GPU go idle. */
static int timer_start(struct device *device, struct error *err)
{
    struct backend *backend = backend_of(device);

    if (backend->traced && backend->profile->timer != TIMER_CUPTI_SPAN)
        return 0;
    return stopwatch_start(&backend->stopwatch, err);
}

/* An empty kernel stands where the second event would. */
static int audit_stop(struct backend *backend, size_t prepared, struct timing *timing,
                      struct error *err)
{
    uint64_t span_ns = 0;
    void *parameters[] = {&span_ns};
    const int launched = gpu_launch(&backend->gpu, GPU_SPIN, 1, parameters, err);

    /* A kernel's fault fails the launch too, and it is the wait that lays the blame. */
    if (driver_wait(&backend->driver, err) < 0 || launched < 0)
        return -1;
    return trace_audit(prepared, &timing->elapsed_ns, &timing->escape, err);
}

/* Package code can switch CUPTI off, so events bound the span. The second follows the wait, and
 * therefore every stream. */
static int span_stop(struct backend *backend, size_t prepared, struct timing *timing,
                     struct error *err)
{
    if (driver_wait(&backend->driver, err) < 0 ||
        stopwatch_stop(&backend->stopwatch, &timing->bound_ns, err) < 0)
        return -1;
    return trace_span(prepared, &timing->elapsed_ns, err);
}

static int timer_stop(struct device *device, struct timing *timing, struct error *err)
{
    struct backend *backend = backend_of(device);
    const size_t prepared = backend->gpu.launches - backend->launches_when_armed;

    *timing = (struct timing){0};
    if (!backend->traced)
        return stopwatch_stop(&backend->stopwatch, &timing->elapsed_ns, err);
    if (backend->profile->timer != TIMER_CUPTI_SPAN)
        return audit_stop(backend, prepared, timing, err);
    return span_stop(backend, prepared, timing, err);
}

static int burst_open(struct device *device, size_t samples, struct error *err)
{
    return stopwatch_reserve(&backend_of(device)->stopwatch, samples, err);
}

static int burst_flush(struct device *device, struct error *err)
{
    return write_flush(backend_of(device), backend_of(device)->flush_bytes, err);
}

static int burst_mark(struct device *device, struct error *err)
{
    return stopwatch_mark(&backend_of(device)->stopwatch, err);
}

static int burst_close(struct device *device, double *samples_ns, struct error *err)
{
    return stopwatch_read_pairs(&backend_of(device)->stopwatch, samples_ns, err);
}

/* A GPU's memory cannot be sealed, but a late kernel shows in the trace. */
static int seal(struct device *device, void *memory, size_t size, struct error *err)
{
    (void)device, (void)memory, (void)size, (void)err;
    return 0;
}

static int settle(struct device *device, bool *late, struct error *err)
{
    const struct backend *backend = backend_of(device);
    size_t kernels = 0;

    if (backend->traced &&
        (driver_wait(&backend->driver, err) < 0 || trace_count_kernels(&kernels, err) < 0))
        return -1;
    *late = kernels > 0;
    return 0;
}

static void use_stream(struct backend *backend, CUstream stream)
{
    backend->gpu.stream = stream;
    backend->device.stream = stream;
}

static int graph_capture(struct device *device, struct error *err)
{
    struct backend *backend = backend_of(device);

    if (timer_arm(device, false, err) < 0)
        return -1;
    use_stream(backend, backend->gpu.capture_stream);
    if (stopwatch_capture(&backend->stopwatch, err) < 0)
        return -1;
    backend->capturing = true;
    return 0;
}

static int graph_replay(struct device *device, int64_t *elapsed_ns, struct error *err)
{
    struct backend *backend = backend_of(device);
    const int status = stopwatch_replay(&backend->stopwatch, elapsed_ns, err);

    backend->capturing = false;
    use_stream(backend, CU_STREAM_LEGACY);
    return status;
}

static void read_health(struct device *device, struct health *health)
{
    monitor_read(backend_of(device)->monitor, health);
}

static void destroy(struct device *device)
{
    struct backend *backend = backend_of(device);

    trace_stop();
    stopwatch_close(&backend->stopwatch);
    release(device, backend->flush_memory, backend->flush_bytes);
    release(device, backend->total, sizeof(*backend->total));
    monitor_destroy(backend->monitor);
    gpu_close(&backend->gpu);
    free(backend);
}

static const struct device_operations operations = {
    .allocate = allocate,
    .release = release,
    .copy = copy,
    .upload = upload,
    .download = download,
    .compare = compare,
    .timer_arm = timer_arm,
    .fill = fill,
    .set = set,
    .flush = flush,
    .hold = hold,
    .timer_start = timer_start,
    .timer_stop = timer_stop,
    .seal = seal,
    .settle = settle,
    .burst_open = burst_open,
    .burst_flush = burst_flush,
    .burst_mark = burst_mark,
    .burst_close = burst_close,
    .graph_capture = graph_capture,
    .graph_replay = graph_replay,
    .wait = wait_until_idle,
    .read_health = read_health,
    .destroy = destroy,
};

/* The first flush also maps the memory, so the second is the one to time. */
static int time_flush(struct backend *backend, struct error *err)
{
    struct device *device = &backend->device;

    if (flush(device, false, err) < 0 || stopwatch_start(&backend->stopwatch, err) < 0 ||
        write_flush(backend, backend->flush_bytes, err) < 0)
        return -1;
    return stopwatch_stop(&backend->stopwatch, &device->flush_ns, err);
}

static int start(struct backend *backend, struct error *err)
{
    struct device *device = &backend->device;

    if (driver_load(&backend->driver, err) < 0 ||
        gpu_open(&backend->gpu, &backend->driver, 0, err) < 0 ||
        stopwatch_open(&backend->stopwatch, &backend->gpu, err) < 0 ||
        trace_start(&backend->gpu, backend->profile->trace_api, err) < 0)
        return -1;
    device->stream = backend->gpu.stream;
    backend->monitor = monitor_open(backend->gpu.uuid, err);
    if (!backend->monitor)
        return -1;
    backend->flush_bytes = backend->profile->flush_bytes +
                           backend->profile->flush_l2_multiple * (size_t)backend->gpu.l2_bytes;
    if (backend->flush_bytes > 0) {
        backend->flush_memory = allocate(device, backend->flush_bytes, err);
        if (!backend->flush_memory)
            return FAIL_WRAP(err, "the flush of the profile %s", backend->profile->name);
        if (time_flush(backend, err) < 0)
            return -1;
    }
    backend->total = allocate(device, sizeof(*backend->total), err);
    return backend->total ? 0 : -1;
}

static struct device *cuda_open(const struct profile *profile, struct error *err)
{
    struct backend *backend = xcalloc(1, sizeof(*backend));

    backend->device = (struct device){.operations = &operations, .kind = DEVICE_CUDA};
    backend->profile = profile;
    if (start(backend, err) < 0) {
        destroy(&backend->device);
        return NULL;
    }
    return &backend->device;
}

const struct device_backend cuda_backend = {cuda_open, cuda_probe, cuda_calibrate, cuda_watch};
