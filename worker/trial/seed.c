#include "worker/trial/seed.h"

#include "common/base/digest.h"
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

bool seed_varies(uint64_t seed)
{
    return seed & VARIES;
}

size_t seed_choose(size_t count)
{
    return secret() % count;
}
