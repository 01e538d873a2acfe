#include "worker/trial/native_tensors.h"

#include "worker/trial/check.h"

struct native_tensors {
    struct call_tensors set;
    struct native_tensors_front *front;
    struct operands *operands;
    struct call call;
    const struct operand *overrun;
};

static struct native_tensors *native_tensors_of(struct call_tensors *set)
{
    return (struct native_tensors *)set;
}

static int weigh(struct call_tensors *set, size_t *bytes, struct error *err)
{
    (void)err;
    EACH (input, set->resolved->inputs)
        *bytes += input->scalar ? 0 : operand_bytes(input);
    return 0;
}

static int stage(struct call_tensors *set, uint64_t seed, struct error *err)
{
    return operands_stage_solution(native_tensors_of(set)->operands, seed,
                                   &native_tensors_of(set)->call, err);
}

static void bind_call(struct call_tensors *set)
{
    native_tensors_of(set)->front->bind(set->bench->front, &native_tensors_of(set)->call);
}

static int call(struct call_tensors *set, bool drops, struct error *err)
{
    (void)drops;
    return native_tensors_of(set)->front->invoke(set->bench->front, CODE_SOLUTION, err);
}

static int keep(struct call_tensors *set, struct error *err)
{
    return operands_keep(native_tensors_of(set)->operands, err);
}

static int take(struct call_tensors *set, bool keeps, struct error *err)
{
    struct native_tensors *native = native_tensors_of(set);

    if (operands_seal(native->operands, err) < 0 || (keeps && keep(set, err) < 0))
        return -1;
    return operands_find_overrun(native->operands, &native->overrun, err);
}

static int inspect(struct call_tensors *set, struct error *err)
{
    struct native_tensors *native = native_tensors_of(set);
    const struct operand *changed;

    if (native->overrun)
        return REJECT(set, RUN_INCORRECT_NUMERICAL, err,
                      "the solution wrote outside the bounds of %s", native->overrun->name);
    if (operands_find_changed_input(native->operands, &changed, err) < 0)
        return -1;
    return changed ? call_tensors_reject_change(set, changed->name, err) : 0;
}

static int check(struct call_tensors *set, uint64_t seed, struct error *err)
{
    const struct problem_case *resolved = set->resolved;
    struct native_tensors *native = native_tensors_of(set);
    struct device *device = set->bench->device;
    struct comparison found;

    if (operands_stage_reference(native->operands, seed, &native->call, err) < 0)
        return -1;
    trial_event_running(set->bench->events, CODE_REFERENCE);
    bind_call(set);
    if (native->front->invoke(set->bench->front, CODE_REFERENCE, err) < 0 ||
        device->operations->wait(device, err) < 0)
        return -1;
    for (size_t i = 0; i < resolved->outputs.count; i++) {
        if (operands_compare(native->operands, i, &found, err) < 0)
            return -1;
        *set->status = check_output(&resolved->outputs.items[i], &resolved->tolerance, &found, err);
        if (*set->status != RUN_PASSED)
            return -1;
    }
    return 0;
}

static void destroy(struct call_tensors *set)
{
    operands_destroy(native_tensors_of(set)->operands);
    free(native_tensors_of(set));
}

static const struct call_tensors_operations operations = {
    .weigh = weigh,
    .stage = stage,
    .bind = bind_call,
    .call = call,
    .keep = keep,
    .take = take,
    .inspect = inspect,
    .check = check,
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
    native->set.operations = &operations;
    return &native->set;
}
