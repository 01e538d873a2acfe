#include "worker/python/tensors.h"

#include <assert.h>

#include "worker/python/bridge.h"

enum {
    KEPT_ALIGNMENT = 256
};

struct seed {
    bool known;
    uint64_t value;
};

struct tensors {
    struct call_tensors base;
    struct bridge *bridge;
    struct device *device;
    struct seed staged;
    struct seed foreseen;
    size_t shift_bytes;
    struct pieces stage; /* Of the last call. */
    char *kept;          /* The outputs, one after the other. */
    size_t kept_bytes;
    size_t used_bytes; /* Of those. */
};

static struct tensors *tensors_of(struct call_tensors *base)
{
    return (struct tensors *)base;
}

/* PyTorch follows the device into a graph's capture, and out of it. */
static int step(struct tensors *tensors, enum step which, uint64_t second, uint64_t third,
                struct error *err)
{
    struct bridge *bridge = tensors->bridge;
    void *stream = tensors->device->stream;

    if (stream != bridge->stream) {
        const uint64_t told[3] = {stream == bridge->usual_stream ? 0 : (uintptr_t)stream};

        bridge->stream = stream;
        if (bridge_step(bridge, STEP_STREAM, told, tensors->base.status, err) < 0)
            return -1;
    }
    return bridge_step(bridge, which, (uint64_t[3]){tensors->base.index, second, third},
                       tensors->base.status, err);
}

/* A step that runs the problem's code, and waits for its work. */
static int step_of_reference(struct tensors *tensors, enum step which, uint64_t second,
                             uint64_t third, struct error *err)
{
    trial_event_running(tensors->base.bench->events, CODE_REFERENCE);
    if (step(tensors, which, second, third, err) < 0)
        return call_tensors_find_cause(&tensors->base, err);
    return tensors->device->operations->wait(tensors->device, err);
}

static bool is_seed(const struct seed *seed, uint64_t value)
{
    return seed->known && seed->value == value;
}

static enum dtype dtype_of(const struct piece *piece)
{
    const int dtype = text_index(dtype_package_names, piece->dtype);

    assert(dtype >= 0);
    return (enum dtype)dtype;
}

static int foresee(struct call_tensors *base, uint64_t seed, struct error *err)
{
    struct tensors *tensors = tensors_of(base);

    if (is_seed(&tensors->staged, seed) || is_seed(&tensors->foreseen, seed))
        return 0;
    tensors->foreseen = (struct seed){true, seed};
    if (step_of_reference(tensors, STEP_MAKE, seed, 0, err) < 0)
        return -1;
    base->changes_quietly = tensors->bridge->reply->pieces.count > 0;
    return 0;
}

static int reset_piece(struct tensors *tensors, const struct piece *piece, struct error *err)
{
    struct device *device = tensors->device;

    if (piece->bytes == 0)
        return 0;
    if (!piece->model)
        return device->operations->set(
            device, piece->address,
            call_tensors_first_byte(tensors->base.bench->profile, dtype_of(piece)), piece->bytes,
            err);
    if (!piece->on_host)
        return device->operations->copy(device, piece->address, piece->model, piece->bytes, err);
    memcpy(piece->address, piece->model, piece->bytes);
    return 0;
}

static int stage_as(struct call_tensors *base, uint64_t seed, enum staging if_new,
                    struct error *err)
{
    struct tensors *tensors = tensors_of(base);
    const bool is_new = !is_seed(&tensors->staged, seed);

    assert(!is_new || is_seed(&tensors->foreseen, seed));
    tensors->staged = (struct seed){true, seed};
    tensors->foreseen.known &= !is_new;
    tensors->shift_bytes = call_tensors_shift_next(base->bench->profile, tensors->shift_bytes);
    if (step(tensors, STEP_STAGE, tensors->shift_bytes, is_new ? if_new : STAGING_AGAIN, err) < 0)
        return -1;
    tensors->stage = tensors->bridge->reply->pieces;
    EACH (piece, tensors->stage)
        if (reset_piece(tensors, piece, err) < 0)
            return -1;
    return 0;
}

static int stage(struct call_tensors *base, uint64_t seed, struct error *err)
{
    return stage_as(base, seed, STAGING_NEW, err);
}

static int stage_quietly(struct call_tensors *base, uint64_t seed, struct error *err)
{
    return stage_as(base, seed, STAGING_QUIETLY, err);
}

/* Only the problem's code knows the shapes of a task's inputs. */
static int weigh(struct call_tensors *base, size_t *bytes, struct error *err)
{
    if (foresee(base, 0, err) < 0 || stage(base, 0, err) < 0)
        return -1;
    EACH (piece, tensors_of(base)->stage)
        *bytes += piece->model ? piece->bytes : 0;
    return 0;
}

static int call(struct call_tensors *base, bool drops, struct error *err)
{
    return step(tensors_of(base), STEP_CALL, drops, 0, err);
}

static size_t kept_bytes_of(const struct piece *piece)
{
    return (piece->bytes + KEPT_ALIGNMENT - 1) / KEPT_ALIGNMENT * KEPT_ALIGNMENT;
}

static int make_room(struct tensors *tensors, const struct pieces *outputs, struct error *err)
{
    struct device *device = tensors->device;
    size_t bytes = 0;

    EACH (piece, *outputs)
        bytes += kept_bytes_of(piece);
    tensors->used_bytes = bytes;
    if (bytes <= tensors->kept_bytes)
        return 0;
    device->operations->release(device, tensors->kept, tensors->kept_bytes);
    tensors->kept = call_tensors_allocate(&tensors->base, bytes, err);
    tensors->kept_bytes = tensors->kept ? bytes : 0;
    return tensors->kept ? 0 : FAIL_WRAP(err, "a copy of the outputs");
}

static int take(struct call_tensors *base, bool keeps, struct error *err)
{
    struct tensors *tensors = tensors_of(base);
    const struct device_operations *on = tensors->device->operations;
    const struct pieces *outputs = &tensors->bridge->reply->pieces;
    size_t offset = 0;

    if (step(tensors, STEP_COLLECT, keeps, 0, err) < 0)
        return -1;
    if (!keeps)
        return 0;
    if (make_room(tensors, outputs, err) < 0)
        return -1;
    EACH (piece, *outputs) {
        if (piece->bytes > 0 &&
            (piece->on_host ? on->upload : on->copy)(tensors->device, tensors->kept + offset,
                                                     piece->address, piece->bytes, err) < 0)
            return -1;
        offset += kept_bytes_of(piece);
    }
    return 0;
}

static int keep(struct call_tensors *base, struct error *err)
{
    return take(base, true, err);
}

static int inspect(struct call_tensors *base, struct error *err)
{
    struct tensors *tensors = tensors_of(base);
    struct comparison found;

    EACH (piece, tensors->stage) {
        const struct compare_task task = {DTYPE_UINT8, piece->address, piece->model, piece->bytes};

        if (!piece->read_only)
            continue;
        if (tensors->device->operations->compare(tensors->device, &task, &found, err) < 0)
            return -1;
        if (found.mismatched > 0)
            return call_tensors_reject_change(base, piece->name, err);
    }
    return 0;
}

static int restore(struct tensors *tensors, struct error *err)
{
    struct device *device = tensors->device;
    size_t offset = 0;

    if (step_of_reference(tensors, STEP_RESTORE, 0, 0, err) < 0)
        return -1;
    EACH (piece, tensors->bridge->reply->pieces) {
        if (piece->bytes > 0 &&
            device->operations->copy(device, piece->address, tensors->kept + offset, piece->bytes,
                                     err) < 0)
            return -1;
        offset += kept_bytes_of(piece);
    }
    return device->operations->wait(device, err);
}

static int answer(struct call_tensors *base, enum question question, uint64_t seed,
                  struct pairs *pairs, struct error *err)
{
    struct tensors *tensors = tensors_of(base);

    if (restore(tensors, err) < 0)
        return -1;
    if (step_of_reference(tensors, STEP_CHECK, question, seed, err) < 0) {
        base->missed_narrowly =
            tensors->bridge->reply->narrowly && *base->status == RUN_INCORRECT_NUMERICAL;
        return -1;
    }
    EACH (piece, tensors->bridge->reply->pieces) {
        const struct operand output = {.name = piece->name,
                                       .dtype = dtype_of(piece),
                                       .count = piece->bytes / dtype_bytes(dtype_of(piece))};

        base->reference_changes_inputs |= piece->changed_inputs;
        if (piece->bytes > 0)
            *LIST_ADD(pairs) = (struct pair){output, piece->address, piece->model};
    }
    return 0;
}

static int examine(struct call_tensors *base, uint64_t seed, struct error *err)
{
    struct tensors *tensors = tensors_of(base);

    trial_event_running(base->bench->events, CODE_SOLUTION);
    if (step(tensors, STEP_EXAMINE, seed, 0, err) < 0)
        return call_tensors_find_cause(base, err);
    return tensors->device->operations->wait(tensors->device, err);
}

/* The description, a NUL, and the kept bytes. */
static int save(struct call_tensors *base, struct buffer *exhibit, struct error *err)
{
    struct tensors *tensors = tensors_of(base);
    const size_t bytes = tensors->used_bytes;

    if (step(tensors, STEP_SAVE, 0, 0, err) < 0)
        return -1;

    const char *description = tensors->bridge->reply->pieces.items[0].name;
    buffer_append(exhibit, description, strlen(description) + 1);
    if (bytes == 0)
        return 0;
    return tensors->device->operations->download(tensors->device, buffer_extend(exhibit, bytes),
                                                 tensors->kept, bytes, err);
}

static int load(struct call_tensors *base, const struct buffer *outputs, struct error *err)
{
    struct tensors *tensors = tensors_of(base);
    const size_t offset = strlen(buffer_text(outputs)) + 1;

    if (step_of_reference(tensors, STEP_RECALL, (uintptr_t)buffer_text(outputs), 0, err) < 0 ||
        make_room(tensors, &tensors->bridge->reply->pieces, err) < 0)
        return -1;
    if (offset + tensors->used_bytes != outputs->size)
        return FAIL_AS(err, ERROR_KERNEL, "the kept outputs do not fit their description");
    if (tensors->used_bytes == 0)
        return 0;
    return tensors->device->operations->upload(tensors->device, tensors->kept,
                                               outputs->data + offset, tensors->used_bytes, err);
}

/* It leaves the last reply as it was. */
static void free_spare(struct call_tensors *base)
{
    struct bridge *bridge = tensors_of(base)->bridge;
    const struct reply last = *bridge->reply;

    bridge->steps[STEP_FREE](0, 0, 0);
    *bridge->reply = last;
}

static void destroy(struct call_tensors *base)
{
    struct tensors *tensors = tensors_of(base);

    tensors->device->operations->release(tensors->device, tensors->kept, tensors->kept_bytes);
    free(tensors);
}

static const struct call_tensors_operations operations = {
    .weigh = weigh,
    .foresee = foresee,
    .stage = stage,
    .stages_unarmed = true,
    .stage_quietly = stage_quietly,
    .call = call,
    .keep = keep,
    .take = take,
    .inspect = inspect,
    .answer = answer,
    .examine = examine,
    .save = save,
    .load = load,
    .free_spare = free_spare,
    .destroy = destroy,
};

struct call_tensors *tensors_open(const struct call_tensors *pattern, struct error *err)
{
    const struct bench *bench = pattern->bench;
    struct bridge *bridge = (struct bridge *)bench->front;
    const uint64_t arguments[3] = {(uint64_t)(pattern->resolved - bench->problem->cases.items),
                                   call_tensors_shift_max(bench->profile),
                                   profile_keeps_arguments(bench->profile)};

    if (!bridge->usual_stream)
        bridge->stream = bridge->usual_stream = bench->device->stream;
    if (pattern->index == 0)
        trial_event_running(bench->events, CODE_REFERENCE);
    if (pattern->index == 0 && bridge_step(bridge, STEP_OPEN, arguments, pattern->status, err) < 0)
        return NULL;

    struct tensors *tensors = xcalloc(1, sizeof(*tensors));
    *tensors = (struct tensors){*pattern, bridge, bench->device};
    tensors->base.operations = &operations;
    tensors->base.has_fixed_inputs = pattern->index == 0 && bridge->reply->pieces.count > 0;
    return &tensors->base;
}
