#include "worker/trial/seed.h"

#include "worker/timing/element.h"
#include "worker/timing/fill.h"

#define VARIES UINT64_C(1)

static uint64_t secret(void)
{
    uint64_t bits;

    random_bytes(&bits, sizeof(bits));
    return bits;
}

uint64_t seed_for_sample(void)
{
    return secret() & ~VARIES;
}

uint64_t seed_for_check(void)
{
    return secret() | VARIES;
}

uint64_t seed_of_call(uint64_t seed, size_t index)
{
    return (fill_hash(seed, index) & ~VARIES) | (seed & VARIES);
}

bool seed_varies_files(const struct problem_case *resolved, uint64_t seed)
{
    bool has_floats = false;

    EACH (input, resolved->inputs) {
        if (input->source != INPUT_FILE && input->source != INPUT_SCALAR)
            return false;
        has_floats |= input->source == INPUT_FILE && element_is_float(input->dtype);
    }
    return has_floats && seed & VARIES;
}

size_t seed_choose(size_t count)
{
    return secret() % count;
}
