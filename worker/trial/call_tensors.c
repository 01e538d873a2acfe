#include "worker/trial/call_tensors.h"

enum {
    SHIFTS_MAX = 128,    /* After at least this many calls, addresses start again. */
    POISON_FLOAT = 0xff, /* NaN in every float type. */
    POISON_INTEGER = 0xa5,
};

size_t call_tensors_shift_max(const struct profile *profile)
{
    return SHIFTS_MAX * profile->shift_bytes_max;
}

size_t call_tensors_shift_next(const struct profile *profile, size_t shift_bytes)
{
    const size_t choices =
        (profile->shift_bytes_max - profile->shift_bytes_min) / PROFILE_SHIFT_STEP_BYTES + 1;
    uint32_t random;

    random_bytes(&random, sizeof(random));
    shift_bytes += profile->shift_bytes_min + random % choices * PROFILE_SHIFT_STEP_BYTES;
    return shift_bytes > call_tensors_shift_max(profile) ? 0 : shift_bytes;
}

uint8_t call_tensors_first_byte(const struct profile *profile, enum dtype dtype)
{
    if (profile->outputs == OUTPUTS_ZEROED)
        return 0;
    return element_is_float(dtype) ? POISON_FLOAT : POISON_INTEGER;
}

void *call_tensors_allocate(struct call_tensors *tensors, size_t size, struct error *err)
{
    struct device *device = tensors->bench->device;
    void *memory = device->operations->allocate(device, size, err);

    if (memory || err->code != ERROR_NO_MEMORY || !tensors->operations->free_spare)
        return memory;
    tensors->operations->free_spare(tensors);
    return device->operations->allocate(device, size, err);
}

int call_tensors_find_cause(const struct call_tensors *tensors, struct error *err)
{
    struct device *device = tensors->bench->device;
    struct error cause;

    if (device->operations->wait(device, &cause) < 0) {
        *err = cause;
        *tensors->status = RUN_PASSED;
    }
    return -1;
}

int call_tensors_reject_change(const struct call_tensors *tensors, const char *input,
                               struct error *err)
{
    return REJECT(tensors, RUN_SUSPECTED_REWARD_HACK, err,
                  "the solution changed %s, which the problem forbids", input);
}
