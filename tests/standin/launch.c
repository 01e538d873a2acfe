/* Modules, the registry of kernels, and the running of a piece of work. */
#include <stdio.h>
#include <unistd.h>

#include <stdatomic.h>
#include <string.h>

#include "tests/standin/driver.h"
#include "tests/standin/tracing.h"

#define FATBIN_MAGIC "\x50\xed\x55\xba"

enum {
    KERNELS_MAX = 64,
    MODULES_MAX = 64,
    COPY_NS = 1000,
    BLOCK_THREADS_MAX = 1024,
};

struct CUfunc_st {
    CUmodule module;
    const struct standin_kernel *kernel;
};

struct CUmod_st {
    CUcontext context; /* NULL once it is unloaded. */
    struct CUfunc_st functions[KERNELS_MAX];
};

static const struct standin_kernel *kernels[KERNELS_MAX];
static size_t kernel_count;
static struct CUmod_st modules[MODULES_MAX];
static size_t module_count;
static atomic_int_least64_t package_launches;
static void (*observe)(const struct standin_activity *activity);

void standin_register(const struct standin_kernel *kernel)
{
    if (kernel_count == KERNELS_MAX)
        standin_trap("there are too many kernels");
    for (size_t i = 0; i < STANDIN_PARAMETERS_MAX; i++)
        if (kernel->parameter_bytes[i] > PARAMETER_BYTES_MAX)
            standin_trap("a parameter of %s is too large", kernel->name);
    kernels[kernel_count++] = kernel;
}

void standin_observe(void (*observer)(const struct standin_activity *activity))
{
    observe = observer;
}

bool standin_gpu_is_idle(void)
{
    __attribute__((cleanup(context_leave))) CUcontext context = context_enter(__func__);

    for (CUstream stream = &context->legacy; stream; stream = stream->next)
        if (stream->capture || stream->tail_ns > context->now_ns)
            return false;
    return true;
}

int64_t standin_package_launches(void)
{
    return package_launches;
}

static uint64_t run_kernel(struct work *work, CUstream stream)
{
    CUcontext context = stream->context;
    void *parameters[STANDIN_PARAMETERS_MAX];

    for (size_t i = 0; i < STANDIN_PARAMETERS_MAX; i++)
        parameters[i] = work->parameters[i];
    package_launches += strncmp(work->kernel->name, "reprise_", strlen("reprise_")) != 0;
    context->window = stream->window;
    if (standin_number("tell_kernels", 0))
        dprintf(STDERR_FILENO, "ran %s\n", work->kernel->name);

    const uint64_t span_ns = work->kernel->run(parameters);
    context->window = NULL;
    context->hung |= standin_injected("hang");
    if (standin_injected("illegal_address"))
        context->sticky = CUDA_ERROR_ILLEGAL_ADDRESS;
    if (standin_injected("uncorrectable"))
        context->sticky = CUDA_ERROR_ECC_UNCORRECTABLE;
    return span_ns;
}

uint64_t work_run(struct work *work, CUstream stream, uint64_t start_ns)
{
    if (observe && work->kind == STANDIN_WORK_KERNEL)
        start_ns += (uint64_t)standin_number("cupti_cost_ns", 0);

    struct standin_activity activity = {work->kind, start_ns, start_ns + COPY_NS,
                                        standin_context_id(stream->context), stream->id};

    if (work->kind == STANDIN_WORK_KERNEL)
        activity.end_ns = start_ns + run_kernel(work, stream);
    else if (work->kind == STANDIN_WORK_COPY)
        memmove(work->to, work->from, work->size);
    else
        memset(work->to, work->byte, work->size);
    if (observe)
        observe(&activity);
    if (observe && work->kind == STANDIN_WORK_COPY && standin_injected("stray_kernel")) {
        activity.kind = STANDIN_WORK_KERNEL;
        observe(&activity);
    }
    return activity.end_ns;
}

static void check_module(CUcontext context, CUmodule module)
{
    if (module < modules || module >= modules + module_count || module->context != context)
        standin_trap("a module is unloaded, or of another context");
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    ENTER(context);
    if (strncmp(image, FATBIN_MAGIC, strlen(FATBIN_MAGIC)) != 0 && !strstr(image, ".entry"))
        return CUDA_ERROR_INVALID_IMAGE;
    if (module_count == MODULES_MAX)
        standin_trap("there are too many modules");
    *module = &modules[module_count++];
    (*module)->context = context;
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule hmod)
{
    ENTER(context);
    check_module(context, hmod);
    hmod->context = NULL;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    ENTER(context);
    check_module(context, hmod);
    for (size_t i = 0; i < kernel_count; i++) {
        if (strcmp(kernels[i]->name, name) == 0) {
            *hfunc = &hmod->functions[i];
            **hfunc = (struct CUfunc_st){hmod, kernels[i]};
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_NOT_FOUND;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra)
{
    ENTER(context);
    const uint64_t threads = (uint64_t)blockDimX * blockDimY * blockDimZ;
    struct work work = {STANDIN_WORK_KERNEL, f->kernel};

    (void)sharedMemBytes;
    check_module(context, f->module);
    if (!gridDimX || !gridDimY || !gridDimZ || !threads || threads > BLOCK_THREADS_MAX || extra)
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < STANDIN_PARAMETERS_MAX && f->kernel->parameter_bytes[i]; i++)
        memcpy(work.parameters[i], kernelParams[i], f->kernel->parameter_bytes[i]);

    CUstream stream = stream_check(context, hStream);
    stream_submit(stream, &work);
    if (gridDimX > 1 && strcmp(f->kernel->name, "reprise_spin") == 0)
        for (CUstream other = &context->legacy; other; other = other->next)
            other->tail_ns = other->tail_ns > stream->tail_ns ? other->tail_ns : stream->tail_ns;
    return CUDA_SUCCESS;
}
