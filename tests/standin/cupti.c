/* CUPTI's activity API, over what the stand-in driver runs. */
#include <cupti.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "tests/standin/standin.h"
#include "tests/standin/tracing.h"

#if CUPTI_API_VERSION >= 130000
#define KERNEL_RECORD CUpti_ActivityKernel10
#else
#define KERNEL_RECORD CUpti_ActivityKernel9
#endif

union record {
    CUpti_Activity any;
    KERNEL_RECORD kernel;
    CUpti_ActivityMemcpy6 copy;
    CUpti_ActivityMemset4 set;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_BuffersCallbackRequestFunc request_buffer;
static CUpti_BuffersCallbackCompleteFunc complete_buffer;
static bool enabled[CUPTI_ACTIVITY_KIND_COUNT];
static bool zeroed_buffers;
static uint32_t detachments; /* Nothing says that ids outlast one, so here they do not. */
static union record *records;
static size_t record_count;
static _Atomic size_t dropped_count;

#define RECORD(type, record_kind)                                                             \
    (type)                                                                                    \
    {                                                                                         \
        .kind = (record_kind), .start = blank ? 0 : activity->start_ns,                       \
        .end = blank ? 0 : activity->end_ns, .contextId = activity->context_id + detachments, \
        .streamId = activity->stream_id + detachments                                         \
    }

static void add_record(const struct standin_activity *activity)
{
    const bool blank = standin_injected("zero_timestamps");
    union record record;

    if (activity->kind == STANDIN_WORK_KERNEL)
        record.kernel = RECORD(KERNEL_RECORD, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    else if (activity->kind == STANDIN_WORK_COPY)
        record.copy = RECORD(CUpti_ActivityMemcpy6, CUPTI_ACTIVITY_KIND_MEMCPY);
    else
        record.set = RECORD(CUpti_ActivityMemset4, CUPTI_ACTIVITY_KIND_MEMSET);
    pthread_mutex_lock(&lock);
    if (enabled[record.any.kind] && standin_injected("dropped_records")) {
        dropped_count++;
    } else if (enabled[record.any.kind]) {
        union record *grown = realloc(records, (record_count + 1) * sizeof(*records));

        if (!grown)
            standin_trap("the host is out of memory");
        records = grown;
        records[record_count++] = record;
    }
    pthread_mutex_unlock(&lock);
}

static void require_attached(const char *call)
{
    if (!request_buffer)
        standin_trap("%s is called while CUPTI has no callbacks", call);
}

/* CUPTI 13.2 crashes here when there is no driver. */
CUptiResult cuptiGetVersion(uint32_t *version)
{
    int count;

    if (cuDeviceGetCount(&count) != CUDA_SUCCESS)
        standin_trap("cuptiGetVersion is called without a working driver");
    *version = (uint32_t)standin_number("cupti_version", CUPTI_API_VERSION);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attr, size_t *valueSize, void *value)
{
    if (attr != CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER || *valueSize != sizeof(uint8_t))
        standin_trap("the attribute %d is not modelled, or has another size", (int)attr);
    zeroed_buffers = *(uint8_t *)value;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize(void)
{
    require_attached(__func__);
    if (!standin_gpu_is_idle() || record_count > 0)
        standin_trap("CUPTI is finalized before a wait and a flush");
    standin_observe(NULL);
    request_buffer = NULL;
    zeroed_buffers = false;
    memset(enabled, 0, sizeof(enabled));
    detachments++;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **str)
{
    *str = result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
               ? "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED"
               : "CUPTI_ERROR_UNKNOWN";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted)
{
    if (request_buffer)
        standin_trap("CUPTI's callbacks are registered twice");
    request_buffer = funcBufferRequested;
    complete_buffer = funcBufferCompleted;
    standin_observe(add_record);
    return (CUptiResult)standin_number("cupti_error", CUPTI_SUCCESS);
}

static CUptiResult set_enabled(CUpti_ActivityKind kind, bool value)
{
    require_attached("cuptiActivityEnable or cuptiActivityDisable");
    if (kind == CUPTI_ACTIVITY_KIND_KERNEL)
        standin_trap("CUPTI_ACTIVITY_KIND_KERNEL would make kernels run one at a time");
    pthread_mutex_lock(&lock);
    enabled[kind] = value;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    return set_enabled(kind, true);
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    return set_enabled(kind, false);
}

static void check_buffer(const uint8_t *buffer, size_t size)
{
    if (!buffer || (uintptr_t)buffer % ACTIVITY_RECORD_ALIGNMENT || size < 2 * sizeof(*records))
        standin_trap("a buffer for CUPTI is missing, misaligned or too small");
    if (!zeroed_buffers && standin_number("cupti_zeroes_nothing", 0))
        standin_trap("CUPTI is left to zero a buffer on the launching thread");

    /* Reading all of each buffer would slow every test, and records come first. */
    for (size_t i = 0; zeroed_buffers && i < size && i < 16 * sizeof(*records); i++)
        if (buffer[i])
            standin_trap("a buffer for CUPTI is not zeroed as promised");
}

/* CUPTI promises no order, so the newest come first. */
CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    const size_t unbegun = standin_number("unbegun_record", 0) ? sizeof(*records) : 0;

    (void)flag;
    require_attached(__func__);
    pthread_mutex_lock(&lock);
    while (record_count > 0) {
        uint8_t *buffer;
        size_t size;
        size_t records_max;
        size_t used = 0;

        request_buffer(&buffer, &size, &records_max);
        check_buffer(buffer, size);
        for (; record_count > 0 && used + sizeof(*records) + unbegun <= size;
             used += sizeof(*records))
            memcpy(buffer + used, &records[--record_count], sizeof(*records));
        memset(buffer + used, 0, unbegun);
        complete_buffer(NULL, 0, buffer, size, used + unbegun);
    }
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t validBufferSizeBytes,
                                       CUpti_Activity **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + sizeof(union record) : buffer;

    if (next >= buffer + validBufferSizeBytes)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    if (((CUpti_Activity *)next)->kind == CUPTI_ACTIVITY_KIND_INVALID)
        return CUPTI_ERROR_INVALID_KIND;
    *record = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}

/* As in CUPTI, asking resets the count. */
CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t streamId, size_t *dropped)
{
    (void)context, (void)streamId;
    require_attached(__func__);
    *dropped = dropped_count;
    dropped_count -= *dropped;
    return CUPTI_SUCCESS;
}
