#include "worker/native/native.h"

#include <dlfcn.h>
#include <reprise/kernel.h>
#include <string.h>

#include "worker/trial/native_tensors.h"

/* Copies, so that package code cannot change the case through them. */
struct tensor_layout {
    int64_t shape[OPERAND_RANK_MAX];
    int64_t strides[OPERAND_RANK_MAX];
};

struct native {
    struct native_tensors_front front;
    reprise_kernel *entries[CODE_COUNT];
    DLTensor *tensors; /* The inputs, then the outputs. */
    struct tensor_layout *layouts;
    size_t input_count;
    void *stream;
    enum device_kind device;
};

static struct native *native_of(struct front *front)
{
    return (struct native *)front;
}

static int load(struct front *front, enum code code, const json_t *spec, struct error *err)
{
    const char *path = json_doc_text(spec, "library");
    const char *symbol = json_doc_text(spec, "symbol");

    if (!path || !symbol)
        return FAIL(err, "the request names no library and symbol for the %s", code_names[code]);

    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return FAIL(err, "cannot load the %s: %s", code_names[code], dlerror());
    native_of(front)->entries[code] = (reprise_kernel *)dlsym(library, symbol);
    if (!native_of(front)->entries[code])
        return FAIL(err, "the %s does not export %s; declare it with REPRISE_KERNEL",
                    code_names[code], symbol);
    return 0;
}

static DLDataType data_type_of(enum dtype dtype)
{
    static const uint8_t codes[DTYPE_COUNT] = {
        [DTYPE_FP64] = kDLFloat,
        [DTYPE_FP32] = kDLFloat,
        [DTYPE_FP16] = kDLFloat,
        [DTYPE_BF16] = kDLBfloat,
        [DTYPE_FP8_E4M3] = REPRISE_DL_FLOAT8_E4M3FN,
        [DTYPE_FP8_E5M2] = REPRISE_DL_FLOAT8_E5M2,
        [DTYPE_INT64] = kDLInt,
        [DTYPE_INT32] = kDLInt,
        [DTYPE_INT16] = kDLInt,
        [DTYPE_INT8] = kDLInt,
        [DTYPE_UINT8] = kDLUInt,
        [DTYPE_BOOL] = REPRISE_DL_BOOL,
    };

    if (dtype >= DTYPE_FP4)
        return (DLDataType){.code = REPRISE_DL_FLOAT4_E2M1FN, .bits = 4, .lanes = 2};
    return (DLDataType){
        .code = codes[dtype], .bits = (uint8_t)(8 * dtype_bytes(dtype)), .lanes = 1};
}

static DLTensor tensor_of(const struct operand *operand, void *data, enum device_kind device,
                          struct tensor_layout *layout)
{
    int64_t stride = 1;

    for (int i = operand->rank - 1; i >= 0; i--) {
        layout->shape[i] = operand->shape[i];
        layout->strides[i] = stride;
        stride *= operand->shape[i];
    }
    return (DLTensor){
        .data = data,
        .device = {operand->scalar ? kDLCPU : (DLDeviceType)device_traits[device]->dlpack_type, 0},
        .ndim = operand->rank,
        .dtype = data_type_of(operand->dtype),
        .shape = layout->shape,
        .strides = layout->strides,
    };
}

static void bind_call(struct front *front, const struct call *call)
{
    struct native *native = native_of(front);
    const size_t inputs = call->resolved->inputs.count;
    const size_t outputs = call->resolved->outputs.count;

    native->tensors = xrealloc(native->tensors, (inputs + outputs) * sizeof(*native->tensors));
    native->layouts = xrealloc(native->layouts, (inputs + outputs) * sizeof(*native->layouts));
    native->input_count = inputs;
    native->stream = call->stream;
    native->device = call->device;
    for (size_t i = 0; i < inputs; i++)
        native->tensors[i] = tensor_of(&call->resolved->inputs.items[i], call->inputs[i],
                                       call->device, &native->layouts[i]);
    for (size_t i = 0; i < outputs; i++)
        native->tensors[inputs + i] = tensor_of(&call->resolved->outputs.items[i], call->outputs[i],
                                                call->device, &native->layouts[inputs + i]);
}

static int invoke(struct front *front, enum code code, struct error *err)
{
    const struct native *native = native_of(front);
    const int status = native->entries[code](native->tensors, native->tensors + native->input_count,
                                             native->stream);

    if (status != 0 && status == device_traits[native->device]->out_of_memory_status)
        return FAIL_AS(err, ERROR_NO_MEMORY, "the %s returned %d: out of device memory",
                       code_names[code], status);
    if (status != 0)
        return FAIL_AS(err, ERROR_KERNEL, "the %s returned %d", code_names[code], status);
    return 0;
}

struct front *native_create(void)
{
    struct native *native = xcalloc(1, sizeof(*native));

    native->front = (struct native_tensors_front){
        {.load = load, .open_tensors = native_tensors_open}, bind_call, invoke};
    return &native->front.front;
}

void native_destroy(struct front *front)
{
    struct native *native = native_of(front);

    free(native->tensors);
    free(native->layouts);
    free(native);
}
