#include "worker/trial/native_tensors.h"

#include "worker/trial/check.h"

struct filled {
    struct set set;
    struct filled_front *front;
    struct operands *operands;
    struct call call;
    const struct operand *overrun;
};

static struct filled *filled_of(struct set *set)
{
    return (struct filled *)set;
}

static int weigh(struct set *set, size_t *bytes, struct error *err)
{
    (void)err;
    EACH (input, set->resolved->inputs)
        *bytes += input->scalar ? 0 : operand_bytes(input);
    return 0;
}

static int stage(struct set *set, uint64_t seed, struct error *err)
{
    return operands_stage_solution(filled_of(set)->operands, seed, &filled_of(set)->call, err);
}

static void bind_call(struct set *set)
{
    filled_of(set)->front->bind(set->bench->front, &filled_of(set)->call);
}

static int call(struct set *set, bool drops, struct error *err)
{
    (void)drops;
    return filled_of(set)->front->invoke(set->bench->front, CODE_SOLUTION, err);
}

static int keep(struct set *set, struct error *err)
{
    return operands_keep(filled_of(set)->operands, err);
}

static int take(struct set *set, bool keeps, struct error *err)
{
    struct filled *filled = filled_of(set);

    if (operands_seal(filled->operands, err) < 0 || (keeps && keep(set, err) < 0))
        return -1;
    return operands_find_overrun(filled->operands, &filled->overrun, err);
}

static int inspect(struct set *set, struct error *err)
{
    struct filled *filled = filled_of(set);
    const struct operand *changed;

    if (filled->overrun)
        return REJECT(set, RUN_INCORRECT_NUMERICAL, err,
                      "the solution wrote outside the bounds of %s", filled->overrun->name);
    if (operands_find_changed_input(filled->operands, &changed, err) < 0)
        return -1;
    return changed ? set_reject_change(set, changed->name, err) : 0;
}

static int check(struct set *set, uint64_t seed, struct error *err)
{
    const struct problem_case *resolved = set->resolved;
    struct filled *filled = filled_of(set);
    struct device *device = set->bench->device;
    struct comparison found;

    if (operands_stage_reference(filled->operands, seed, &filled->call, err) < 0)
        return -1;
    channel_running(set->bench->channel, CODE_REFERENCE);
    bind_call(set);
    if (filled->front->invoke(set->bench->front, CODE_REFERENCE, err) < 0 ||
        device->operations->wait(device, err) < 0)
        return -1;
    for (size_t i = 0; i < resolved->outputs.count; i++) {
        if (operands_compare(filled->operands, i, &found, err) < 0)
            return -1;
        *set->status = check_output(&resolved->outputs.items[i], &resolved->tolerance, &found, err);
        if (*set->status != RUN_PASSED)
            return -1;
    }
    return 0;
}

static void destroy(struct set *set)
{
    operands_destroy(filled_of(set)->operands);
    free(filled_of(set));
}

static const struct set_operations operations = {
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

struct set *filled_open(const struct set *pattern, struct error *err)
{
    const struct bench *bench = pattern->bench;
    struct operands *operands =
        operands_create(bench->device, bench->host, pattern->resolved, bench->profile, err);

    if (!operands)
        return NULL;

    struct filled *filled = xcalloc(1, sizeof(*filled));
    *filled = (struct filled){*pattern, (struct filled_front *)bench->front, operands};
    filled->set.operations = &operations;
    return &filled->set;
}
