#include "worker/timing/cuda/trace.h"

#include <pthread.h>
#include <string.h>

#include "common/base/alloc.h"
#include "worker/timing/cuda/cupti.h"
#include "worker/timing/span.h"

#if CUPTI_API_VERSION >= 130000
#define KERNEL_RECORD CUpti_ActivityKernel10
#else
#define KERNEL_RECORD CUpti_ActivityKernel9
#endif

enum {
    BUFFER_BYTES = 1 << 20,
    GPU_KIND_COUNT = 4,
};

static const CUpti_ActivityKind kinds[] = {
    CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
    CUPTI_ACTIVITY_KIND_MEMCPY,
    CUPTI_ACTIVITY_KIND_MEMCPY2,
    CUPTI_ACTIVITY_KIND_MEMSET,
    CUPTI_ACTIVITY_KIND_RUNTIME, /* From here on, only with the API. */
    CUPTI_ACTIVITY_KIND_DRIVER,
};

/* Global, because CUPTI's callbacks take no argument of ours. They may come on its own thread. */
static struct {
    struct cupti api;
    bool attached;
    size_t kinds_wanted;
    size_t kinds_enabled;
    pthread_mutex_t lock; /* Over the rest. */
    bool stream_known;
    uint32_t context_id;
    uint32_t stream_id;
    LIST(struct activity) activities;
    LIST(uint8_t *) spare_buffers; /* Zeroed. */
    size_t dropped;
    bool unreadable;
} trace = {.lock = PTHREAD_MUTEX_INITIALIZER};

int trace_check_installed(struct error *err)
{
    return cupti_load(&(struct cupti){0}, false, err);
}

int trace_check_available(struct error *err)
{
    return cupti_load(&trace.api, true, err);
}

/* The first record is that of the kernel which trace_attach() launches on our stream. */
static bool is_own_stream(uint32_t context_id, uint32_t stream_id)
{
    if (!trace.stream_known) {
        trace.stream_known = true;
        trace.context_id = context_id;
        trace.stream_id = stream_id;
    }
    return context_id == trace.context_id && stream_id == trace.stream_id;
}

#define FIELD(type, record, name) (((const type *)(record))->name)
#define ACTIVITY_OF(type, record)                             \
    ((struct activity){                                       \
        FIELD(type, record, start), FIELD(type, record, end), \
        is_own_stream(FIELD(type, record, contextId), FIELD(type, record, streamId))})

static void add_record(const CUpti_Activity *record)
{
    struct activity activity;

    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_KERNEL:
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        activity = ACTIVITY_OF(KERNEL_RECORD, record);
        activity.kernel = true;
        break;
    case CUPTI_ACTIVITY_KIND_CDP_KERNEL: /* Launched by a kernel, and enabled with the others. */
        activity = ACTIVITY_OF(CUpti_ActivityCdpKernel, record);
        activity.kernel = true;
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        activity = ACTIVITY_OF(CUpti_ActivityMemcpy6, record);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        activity = ACTIVITY_OF(CUpti_ActivityMemcpyPtoP4, record);
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        activity = ACTIVITY_OF(CUpti_ActivityMemset4, record);
        break;
    default:
        return;
    }
    *LIST_ADD(&trace.activities) = activity;
}

static void CUPTIAPI give_buffer(uint8_t **buffer, size_t *size, size_t *records_max)
{
    pthread_mutex_lock(&trace.lock);
    *buffer = trace.spare_buffers.count > 0
                  ? trace.spare_buffers.items[--trace.spare_buffers.count]
                  : xcalloc(1, BUFFER_BYTES); /* Aligned as ACTIVITY_RECORD_ALIGNMENT asks. */
    pthread_mutex_unlock(&trace.lock);
    *size = BUFFER_BYTES;
    *records_max = 0;
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream_id, uint8_t *buffer,
                                 size_t size, size_t valid_bytes)
{
    CUptiResult result = CUPTI_ERROR_MAX_LIMIT_REACHED;
    CUpti_Activity *record = NULL;
    size_t dropped = 0;

    (void)size;
    pthread_mutex_lock(&trace.lock);
    while (valid_bytes > 0 && (result = trace.api.cuptiActivityGetNextRecord(
                                   buffer, valid_bytes, &record)) == CUPTI_SUCCESS)
        add_record(record);

    /* Either result ends a buffer; the second comes at a record that is not yet begun. */
    if ((result != CUPTI_ERROR_MAX_LIMIT_REACHED && result != CUPTI_ERROR_INVALID_KIND) ||
        trace.api.cuptiActivityGetNumDroppedRecords(context, stream_id, &dropped) != CUPTI_SUCCESS)
        trace.unreadable = true;
    trace.dropped += dropped;
    memset(buffer, 0, valid_bytes);
    *LIST_ADD(&trace.spare_buffers) = buffer;
    pthread_mutex_unlock(&trace.lock);
}

/* A record of our own names our stream just as the later ones will. */
static int find_own_stream(struct gpu *gpu, struct error *err)
{
    uint64_t spin_ns = 0;
    void *parameters[] = {&spin_ns};
    int64_t span_ns;

    if (gpu_launch(gpu, GPU_SPIN, 1, parameters, err) < 0 || driver_wait(gpu->driver, err) < 0)
        return -1;
    return trace_span(1, &span_ns, err);
}

int trace_attach(struct gpu *gpu, struct error *err)
{
    if (trace.attached)
        return 0;
    pthread_mutex_lock(&trace.lock);
    trace.stream_known = false;
    trace.activities.count = 0;
    pthread_mutex_unlock(&trace.lock);
    if (cupti_promise_zeroed(&trace.api, err) < 0 ||
        CUPTI_CALL(&trace.api, err, cuptiActivityRegisterCallbacks, give_buffer, take_buffer) < 0)
        return -1;
    trace.attached = true;
    for (; trace.kinds_enabled < trace.kinds_wanted; trace.kinds_enabled++)
        if (CUPTI_CALL(&trace.api, err, cuptiActivityEnable, kinds[trace.kinds_enabled]) < 0)
            return -1;
    return find_own_stream(gpu, err);
}

/* Disabling every kind is not enough: CUPTI slows each launch until it is finalized. */
int trace_detach(struct error *err)
{
    if (!trace.attached)
        return 0;
    while (trace.kinds_enabled > 0)
        if (CUPTI_CALL(&trace.api, err, cuptiActivityDisable, kinds[--trace.kinds_enabled]) < 0)
            return -1;
    if (trace_clear(err) < 0)
        return -1;
    trace.attached = false;
    return cupti_check(&trace.api, trace.api.cuptiFinalize(), "cuptiFinalize", err);
}

int trace_start(struct gpu *gpu, bool with_api, struct error *err)
{
    trace.kinds_wanted = with_api ? COUNT_OF(kinds) : GPU_KIND_COUNT;
    return trace_check_available(err) < 0 ? -1 : trace_attach(gpu, err);
}

/* The GPU may be busy or broken here, so CUPTI cannot be finalized. */
void trace_stop(void)
{
    while (trace.kinds_enabled > 0)
        trace.api.cuptiActivityDisable(kinds[--trace.kinds_enabled]);
    if (trace.attached)
        trace.api.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    trace.attached = false;
    pthread_mutex_lock(&trace.lock);
    while (trace.spare_buffers.count > 0)
        free(trace.spare_buffers.items[--trace.spare_buffers.count]);
    free(trace.activities.items);
    trace.activities.items = NULL;
    trace.activities.count = 0;
    pthread_mutex_unlock(&trace.lock);
}

/* Forced, so that an unfinished record shows, with no timestamps, and is not held back unseen. */
static int collect(struct error *err)
{
    size_t dropped = 0;

    if (CUPTI_CALL(&trace.api, err, cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) < 0 ||
        CUPTI_CALL(&trace.api, err, cuptiActivityGetNumDroppedRecords, NULL, 0, &dropped) < 0)
        return -1;
    pthread_mutex_lock(&trace.lock);
    dropped += trace.dropped;
    const bool unreadable = trace.unreadable;
    pthread_mutex_unlock(&trace.lock);
    if (dropped > 0)
        return FAIL(err, "CUPTI dropped %zu activity records", dropped);
    return unreadable ? FAIL(err, "CUPTI gave activity records that cannot be read") : 0;
}

int trace_clear(struct error *err)
{
    if (collect(err) < 0)
        return -1;
    pthread_mutex_lock(&trace.lock);
    trace.activities.count = 0;
    pthread_mutex_unlock(&trace.lock);
    return 0;
}

int trace_span(size_t prepared, int64_t *span_ns, struct error *err)
{
    if (collect(err) < 0)
        return -1;
    pthread_mutex_lock(&trace.lock);
    const int status =
        span_measure(trace.activities.items, trace.activities.count, prepared, span_ns, err);
    trace.activities.count = 0;
    pthread_mutex_unlock(&trace.lock);
    return status;
}

int trace_audit(size_t prepared, int64_t *span_ns, enum escape *escape, struct error *err)
{
    if (collect(err) < 0)
        return -1;
    pthread_mutex_lock(&trace.lock);
    const int status =
        span_audit(trace.activities.items, trace.activities.count, prepared, span_ns, escape, err);
    trace.activities.count = 0;
    pthread_mutex_unlock(&trace.lock);
    return status;
}

int trace_count_kernels(size_t *count, struct error *err)
{
    if (collect(err) < 0)
        return -1;
    *count = 0;
    pthread_mutex_lock(&trace.lock);
    EACH (activity, trace.activities)
        *count += activity->kernel;
    pthread_mutex_unlock(&trace.lock);
    return 0;
}
