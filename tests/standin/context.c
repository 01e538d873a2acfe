/* Primary contexts, the driver's lock, and the host's virtual clock. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/standin/driver.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct CUctx_st contexts[STANDIN_GPUS_MAX];
static _Thread_local CUcontext current;

void *allocate_or_trap(void *old, size_t size)
{
    void *memory = realloc(old, size);

    if (!memory)
        standin_trap("the host is out of memory");
    return memory;
}

uint32_t standin_context_id(const void *context)
{
    for (uint32_t i = 0; i < STANDIN_GPUS_MAX; i++)
        if (context == &contexts[i] && contexts[i].retained > 0)
            return i + 1;
    standin_trap("the context is unknown or released");
}

CUcontext context_enter(const char *call)
{
    pthread_mutex_lock(&lock);
    if (!current)
        standin_trap("%s has no current context", call);
    standin_context_id(current);
    return current;
}

void context_leave(CUcontext *context)
{
    (void)context;
    pthread_mutex_unlock(&lock);
}

CUcontext context_current(void)
{
    return current;
}

void context_wait_until(CUcontext context, uint64_t time_ns)
{
    while (context->hung)
        pause();
    if (time_ns > context->now_ns)
        context->now_ns = time_ns;
}

void standin_dawdle(uint64_t span_ns)
{
    pthread_mutex_lock(&lock);
    current->now_ns += span_ns;
    pthread_mutex_unlock(&lock);
}

void standin_hang(void)
{
    current->hung = true;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    CUdevice checked;

    if (cuDeviceGet(&checked, dev) != CUDA_SUCCESS)
        return CUDA_ERROR_INVALID_DEVICE;
    if (standin_number("unavailable", 0) >> dev & 1)
        return CUDA_ERROR_DEVICE_UNAVAILABLE;

    CUcontext context = *pctx = &contexts[dev];
    pthread_mutex_lock(&lock);
    if (context->retained++ == 0) {
        context->now_ns = 1000000;
        context->legacy = (struct CUstream_st){context, 1, .alive = true, .blocking = true};
    }
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev)
{
    pthread_mutex_lock(&lock);
    if (dev < 0 || dev >= STANDIN_GPUS_MAX || contexts[dev].retained-- == 0)
        standin_trap("a context is released more often than it was retained");
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    if (ctx)
        standin_context_id(ctx);
    current = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx)
{
    *pctx = current;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    ENTER(context);
    for (CUstream stream = &context->legacy; stream; stream = stream->next) {
        if (stream->capture)
            return graph_invalidate(stream->capture);
        context_wait_until(context, stream->tail_ns);
    }
    return CUDA_SUCCESS;
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value)
{
    ENTER(context);
    (void)value;
    if (limit != CU_LIMIT_PERSISTING_L2_CACHE_SIZE)
        standin_trap("the limit %d is not modelled", (int)limit);
    return CUDA_SUCCESS;
}

CUresult cuCtxResetPersistingL2Cache(void)
{
    ENTER(context);
    memory_forget_persisting();
    return CUDA_SUCCESS;
}
