#include "worker/trial/operands.h"

enum {
    GUARD_BYTES = 4 * PROFILE_SHIFT_STEP_BYTES,
    GUARD_BYTE = 0x5a,
};

struct mapped_block {
    struct device *device;
    char *memory;
    size_t size;
};

struct tensor {
    const struct operand *operand;
    size_t bytes;
    char *room;                    /* In which the tensor moves, between its guards. */
    char *on_host;                 /* What a reference on the host sees of a tensor on a GPU. */
    const union fill_table *table; /* Of an input. */
    char *kept;                    /* Of an output. */
    char *expected;                /* Of an output, or of a read-only input. */
    uint64_t scalar;
};

struct operands {
    struct device *device;
    struct device *host;
    const struct problem_case *resolved;
    const struct profile *profile;
    LIST(struct mapped_block) blocks;
    LIST(struct tensor) inputs;
    LIST(struct tensor) outputs;
    void **addresses; /* Of the last call's inputs, then of its outputs. */
    uint64_t seed;    /* Of the inputs. */
    size_t shift_bytes;
    size_t shift_bytes_max;
};

static int allocate(struct operands *operands, struct device *device, size_t size, char **memory,
                    struct error *err)
{
    *memory = device->operations->allocate(device, size, err);
    *LIST_ADD(&operands->blocks) = (struct mapped_block){device, *memory, size};
    return *memory ? 0 : -1;
}

static size_t room_bytes(const struct operands *operands, const struct tensor *tensor)
{
    return operands->shift_bytes_max + tensor->bytes + 2 * (size_t)GUARD_BYTES;
}

static int create_tensor(struct operands *operands, const struct operand *operand,
                         struct tensor *tensor, struct error *err)
{
    *tensor = (struct tensor){.operand = operand, .bytes = operand_bytes(operand)};
    if (operand->scalar)
        return 0;
    if (operands->host &&
        allocate(operands, operands->host, tensor->bytes, &tensor->on_host, err) < 0)
        return -1;
    return allocate(operands, operands->device, room_bytes(operands, tensor), &tensor->room, err);
}

static int create_input(struct operands *operands, const struct operand *operand, struct error *err)
{
    struct tensor *input = LIST_ADD(&operands->inputs);

    if (create_tensor(operands, operand, input, err) < 0)
        return FAIL_WRAP(err, "the input %s", operand->name);
    if (operand->scalar)
        return 0;
    if (operand->read_only &&
        allocate(operands, operands->device, fill_word_count(input->bytes) * FILL_WORD_BYTES,
                 &input->expected, err) < 0)
        return FAIL_WRAP(err, "the input %s", operand->name);
    input->table = device_fill_table(operands->device, operand->dtype, err);
    return input->table ? 0 : -1;
}

static int create_output(struct operands *operands, const struct operand *operand,
                         struct error *err)
{
    struct tensor *output = LIST_ADD(&operands->outputs);

    if (create_tensor(operands, operand, output, err) < 0 ||
        allocate(operands, operands->device, output->bytes, &output->kept, err) < 0 ||
        allocate(operands, operands->device, output->bytes, &output->expected, err) < 0)
        return FAIL_WRAP(err, "the output %s", operand->name);
    return 0;
}

struct operands *operands_create(struct device *device, struct device *host,
                                 const struct problem_case *resolved, const struct profile *profile,
                                 struct error *err)
{
    struct operands *operands = xcalloc(1, sizeof(*operands));

    *operands = (struct operands){
        .device = device,
        .host = host,
        .resolved = resolved,
        .profile = profile,
        .addresses = xcalloc(resolved->inputs.count + resolved->outputs.count, sizeof(void *)),
        .shift_bytes_max = call_tensors_shift_max(profile),
    };
    EACH (operand, resolved->inputs)
        if (create_input(operands, operand, err) < 0)
            goto fail;
    EACH (operand, resolved->outputs)
        if (create_output(operands, operand, err) < 0)
            goto fail;
    return operands;
fail:
    operands_destroy(operands);
    return NULL;
}

void operands_destroy(struct operands *operands)
{
    if (!operands)
        return;
    EACH (block, operands->blocks)
        block->device->operations->release(block->device, block->memory, block->size);
    free(operands->blocks.items);
    free(operands->inputs.items);
    free(operands->outputs.items);
    free(operands->addresses);
    free(operands);
}

static char *data_of(const struct operands *operands, const struct tensor *tensor)
{
    return tensor->room + GUARD_BYTES + operands->shift_bytes;
}

static struct call call_on(const struct operands *operands, const struct device *device)
{
    return (struct call){
        .resolved = operands->resolved,
        .device = device->kind,
        .inputs = operands->addresses,
        .outputs = operands->addresses + operands->inputs.count,
        .stream = device->stream,
    };
}

/* The last word may reach into the room that is left for a guard. */
static int fill_input(struct operands *operands, size_t index, void *to, struct error *err)
{
    const struct tensor *input = &operands->inputs.items[index];
    const struct fill_task task = {
        .dtype = input->operand->dtype,
        .table = input->table,
        .seed = fill_hash(operands->seed, index),
        .words = to,
        .word_count = fill_word_count(input->bytes),
    };

    return operands->device->operations->fill(operands->device, &task, err);
}

static int fill_inputs(struct operands *operands, uint64_t seed, struct error *err)
{
    operands->seed = seed;
    for (size_t i = 0; i < operands->inputs.count; i++) {
        struct tensor *input = &operands->inputs.items[i];

        if (input->operand->scalar) {
            input->scalar = element_encode(input->operand->dtype, input->operand->value);
            operands->addresses[i] = &input->scalar;
            continue;
        }
        operands->addresses[i] = data_of(operands, input);
        if (fill_input(operands, i, operands->addresses[i], err) < 0)
            return -1;
    }
    return 0;
}

int operands_stage_solution(struct operands *operands, uint64_t seed, struct call *call,
                            struct error *err)
{
    struct device *device = operands->device;
    const struct device_operations *on = device->operations;
    void **address = operands->addresses + operands->inputs.count;

    operands->shift_bytes = call_tensors_shift_next(operands->profile, operands->shift_bytes);
    if (fill_inputs(operands, seed, err) < 0)
        return -1;
    EACH (output, operands->outputs) {
        char *data = data_of(operands, output);

        if (on->set(device, data - GUARD_BYTES, GUARD_BYTE, GUARD_BYTES, err) < 0 ||
            on->set(device, data + output->bytes, GUARD_BYTE, GUARD_BYTES, err) < 0 ||
            on->set(device, data,
                    call_tensors_first_byte(operands->profile, output->operand->dtype),
                    output->bytes, err) < 0)
            return -1;
        *address++ = data;
    }
    *call = call_on(operands, device);
    return 0;
}

int operands_seal(struct operands *operands, struct error *err)
{
    struct device *device = operands->device;

    EACH (output, operands->outputs)
        if (device->operations->seal(device, output->room, room_bytes(operands, output), err) < 0)
            return -1;
    return 0;
}

int operands_keep(struct operands *operands, struct error *err)
{
    struct device *device = operands->device;

    EACH (output, operands->outputs)
        if (device->operations->copy(device, output->kept, data_of(operands, output), output->bytes,
                                     err) < 0)
            return -1;
    return 0;
}

int operands_find_overrun(struct operands *operands, const struct operand **overrun,
                          struct error *err)
{
    struct device *device = operands->device;
    const struct device_operations *on = device->operations;
    char intact[2 * GUARD_BYTES];
    char found[2 * GUARD_BYTES];

    memset(intact, GUARD_BYTE, sizeof(intact));
    *overrun = NULL;
    EACH (output, operands->outputs) {
        const char *data = data_of(operands, output);

        if (on->download(device, found, data - GUARD_BYTES, GUARD_BYTES, err) < 0 ||
            on->download(device, found + GUARD_BYTES, data + output->bytes, GUARD_BYTES, err) < 0)
            return -1;
        if (memcmp(found, intact, sizeof(found)) != 0)
            *overrun = output->operand;
    }
    return 0;
}

int operands_find_changed_input(struct operands *operands, const struct operand **changed,
                                struct error *err)
{
    struct device *device = operands->device;
    struct comparison found;

    *changed = NULL;
    for (size_t i = 0; i < operands->inputs.count; i++) {
        const struct tensor *input = &operands->inputs.items[i];

        if (!input->expected)
            continue;

        const struct compare_task task = {DTYPE_UINT8, data_of(operands, input), input->expected,
                                          input->bytes};
        if (fill_input(operands, i, input->expected, err) < 0 ||
            device->operations->compare(device, &task, &found, err) < 0)
            return -1;
        if (found.mismatched > 0)
            *changed = input->operand;
    }
    return 0;
}

int operands_stage_reference(struct operands *operands, uint64_t seed, struct call *call,
                             struct error *err)
{
    struct device *device = operands->device;
    struct device *runner = operands->host ? operands->host : device;
    void **address = operands->addresses;

    if (fill_inputs(operands, seed, err) < 0)
        return -1;
    EACH (input, operands->inputs) {
        if (input->on_host) {
            if (device->operations->download(device, input->on_host, *address, input->bytes, err) <
                0)
                return -1;
            *address = input->on_host;
        }
        address++;
    }
    EACH (output, operands->outputs) {
        *address = output->on_host ? output->on_host : output->expected;
        if (runner->operations->set(
                runner, *address++,
                call_tensors_first_byte(operands->profile, output->operand->dtype), output->bytes,
                err) < 0)
            return -1;
    }
    *call = call_on(operands, runner);
    return 0;
}

int operands_pair(struct operands *operands, struct pairs *pairs, struct error *err)
{
    struct device *device = operands->device;

    EACH (output, operands->outputs) {
        if (output->on_host && device->operations->upload(device, output->expected, output->on_host,
                                                          output->bytes, err) < 0)
            return -1;
        *LIST_ADD(pairs) = (struct pair){*output->operand, output->kept, output->expected};
    }
    return 0;
}

int operands_save(struct operands *operands, struct buffer *exhibit, struct error *err)
{
    struct device *device = operands->device;

    EACH (output, operands->outputs)
        if (device->operations->download(device, buffer_extend(exhibit, output->bytes),
                                         output->kept, output->bytes, err) < 0)
            return -1;
    return 0;
}

int operands_load(struct operands *operands, const struct buffer *outputs, struct error *err)
{
    struct device *device = operands->device;
    size_t offset = 0;

    EACH (output, operands->outputs) {
        if (output->bytes > outputs->size - offset)
            return FAIL_AS(err, ERROR_KERNEL, "the kept outputs lack %s", output->operand->name);
        if (device->operations->upload(device, output->kept, outputs->data + offset, output->bytes,
                                       err) < 0)
            return -1;
        offset += output->bytes;
    }
    return 0;
}
