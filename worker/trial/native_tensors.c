#include "worker/trial/native_tensors.h"

struct native_tensors {
    struct call_tensors base;
    struct native_tensors_front *front;
    struct operands *operands;
    struct call call;
    const struct operand *overrun;
};

static struct native_tensors *native_tensors_of(struct call_tensors *tensors)
{
    return (struct native_tensors *)tensors;
}

static int weigh(struct call_tensors *tensors, size_t *bytes, struct error *err)
{
    (void)err;
    EACH (input, tensors->resolved->inputs)
        *bytes += input->scalar ? 0 : operand_bytes(input);
    return 0;
}

static int stage(struct call_tensors *tensors, uint64_t seed, struct error *err)
{
    return operands_stage_solution(native_tensors_of(tensors)->operands, seed,
                                   &native_tensors_of(tensors)->call, err);
}

static void bind_call(struct call_tensors *tensors)
{
    native_tensors_of(tensors)->front->bind(tensors->bench->front,
                                            &native_tensors_of(tensors)->call);
}

static int call(struct call_tensors *tensors, bool drops, struct error *err)
{
    (void)drops;
    return native_tensors_of(tensors)->front->invoke(tensors->bench->front, CODE_SOLUTION, err);
}

static int keep(struct call_tensors *tensors, struct error *err)
{
    return operands_keep(native_tensors_of(tensors)->operands, err);
}

static int take(struct call_tensors *tensors, bool keeps, struct error *err)
{
    struct native_tensors *native = native_tensors_of(tensors);

    if (operands_seal(native->operands, err) < 0 || (keeps && keep(tensors, err) < 0))
        return -1;
    return operands_find_overrun(native->operands, &native->overrun, err);
}

static int inspect(struct call_tensors *tensors, struct error *err)
{
    struct native_tensors *native = native_tensors_of(tensors);
    const struct operand *changed;

    if (native->overrun)
        return REJECT(tensors, RUN_INCORRECT_NUMERICAL, err,
                      "the solution wrote outside the bounds of %s", native->overrun->name);
    if (operands_find_changed_input(native->operands, &changed, err) < 0)
        return -1;
    return changed ? call_tensors_reject_change(tensors, changed->name, err) : 0;
}

static int answer(struct call_tensors *tensors, enum question question, uint64_t seed,
                  struct pairs *pairs, struct error *err)
{
    struct native_tensors *native = native_tensors_of(tensors);
    struct device *device = tensors->bench->device;

    (void)question;
    if (operands_stage_reference(native->operands, seed, &native->call, err) < 0)
        return -1;
    trial_event_running(tensors->bench->events, CODE_REFERENCE);
    bind_call(tensors);
    if (native->front->invoke(tensors->bench->front, CODE_REFERENCE, err) < 0 ||
        device->operations->wait(device, err) < 0)
        return -1;
    return operands_pair(native->operands, pairs, err);
}

static int save(struct call_tensors *tensors, struct buffer *exhibit, struct error *err)
{
    return operands_save(native_tensors_of(tensors)->operands, exhibit, err);
}

static int load(struct call_tensors *tensors, const struct buffer *outputs, struct error *err)
{
    return operands_load(native_tensors_of(tensors)->operands, outputs, err);
}

static void destroy(struct call_tensors *tensors)
{
    operands_destroy(native_tensors_of(tensors)->operands);
    free(native_tensors_of(tensors));
}

static const struct call_tensors_operations operations = {
    .weigh = weigh,
    .stage = stage,
    .bind = bind_call,
    .call = call,
    .keep = keep,
    .take = take,
    .inspect = inspect,
    .answer = answer,
    .save = save,
    .load = load,
    .destroy = destroy,
};

struct call_tensors *native_tensors_open(const struct call_tensors *pattern, struct error *err)
{
    const struct bench *bench = pattern->bench;
    struct operands *operands =
        operands_create(bench->device, bench->host, pattern->resolved, bench->profile, err);

    if (!operands)
        return NULL;

    struct native_tensors *native = xcalloc(1, sizeof(*native));
    *native =
        (struct native_tensors){*pattern, (struct native_tensors_front *)bench->front, operands};
    native->base.operations = &operations;
    return &native->base;
}
