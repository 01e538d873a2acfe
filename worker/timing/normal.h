/* Standard normal numbers, made as PyTorch makes them on a GPU: Philox4x32-10 (Salmon and others,
 * 2011), and then the Box-Muller transform. A flush that writes them takes as much work. */
#pragma once

#include <math.h>
#include <stdint.h>

#include "worker/timing/portable.h"

enum {
    NORMAL_GROUP = 4, /* Numbers from one counter. */
    PHILOX_ROUNDS = 10,
};

struct philox {
    uint32_t words[NORMAL_GROUP];
};

PORTABLE struct philox philox_of(struct philox counter, uint64_t key)
{
    uint32_t key_low = (uint32_t)key;
    uint32_t key_high = (uint32_t)(key >> 32);
    uint32_t *words = counter.words;

    for (int round = 0; round < PHILOX_ROUNDS; round++) {
        const uint64_t first = UINT64_C(0xd2511f53) * words[0];
        const uint64_t second = UINT64_C(0xcd9e8d57) * words[2];

        words[0] = (uint32_t)(second >> 32) ^ words[1] ^ key_low;
        words[1] = (uint32_t)second;
        words[2] = (uint32_t)(first >> 32) ^ words[3] ^ key_high;
        words[3] = (uint32_t)first;
        key_low += 0x9e3779b9U;
        key_high += 0xbb67ae85U;
    }
    return counter;
}

/* Above 0, and at most 1. */
PORTABLE float normal_uniform(uint32_t word)
{
    return ((float)word + 0.5F) * 0x1p-32F;
}

PORTABLE void normal_group(uint64_t seed, uint64_t index, float values[NORMAL_GROUP])
{
    const struct philox counter = {{(uint32_t)index, (uint32_t)(index >> 32), 0, 0}};
    const struct philox bits = philox_of(counter, seed);

    for (int i = 0; i < NORMAL_GROUP; i += 2) {
        const float radius = sqrtf(-2 * logf(normal_uniform(bits.words[i])));
        const float angle = 2 * (float)M_PI * normal_uniform(bits.words[i + 1]);

#ifdef __CUDA_ARCH__
        __sincosf(angle, &values[i], &values[i + 1]); /* The quick form, which cuRAND takes too. */
#else
        sincosf(angle, &values[i], &values[i + 1]);
#endif
        values[i] *= radius;
        values[i + 1] *= radius;
    }
}
