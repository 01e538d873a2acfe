/* Random inputs. Each 8-byte word of a tensor is a function of the seed and its index alone, so
 * that any device fills it in any order, and fills it again the same. Sixteen bits of a hash choose
 * an element's quantile from a table. Device code includes this header too. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "common/package/dtype.h"
#include "worker/timing/portable.h"

enum {
    FILL_QUANTILES = 1 << 16,
    FILL_WORD_BYTES = 8
};

union fill_table {
    float edges[FILL_QUANTILES + 1]; /* For fp32 and fp64, which interpolate between two. */
    uint16_t codes[FILL_QUANTILES];  /* Encoded elements; wider integers are held as int16. */
};

struct fill_task {
    enum dtype dtype;
    const union fill_table *table;
    uint64_t seed;
    uint64_t *words;
    size_t word_count;
};

/* Floats are standard normal, and in fp8 clamped to ±2. Integers are uniform: over the whole type
 * if it has 8 bits, else from -1024 to 1023. Bools are fair. */
void fill_table_make(enum dtype dtype, union fill_table *table);

/* Tables in host memory, each made when it is first asked for. Empty when zeroed. */
struct fill_tables {
    union fill_table *made[DTYPE_COUNT];
};

const union fill_table *fill_tables_get(struct fill_tables *tables, enum dtype dtype);
void fill_tables_free(struct fill_tables *tables);

PORTABLE size_t fill_word_count(size_t bytes)
{
    return (bytes + FILL_WORD_BYTES - 1) / FILL_WORD_BYTES;
}

/* The SplitMix64 generator's output at a position. */
PORTABLE uint64_t fill_hash(uint64_t seed, uint64_t index)
{
    uint64_t bits = seed + index * UINT64_C(0x9e3779b97f4a7c15);

    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

/* Four elements of `width` bits each. */
PORTABLE uint64_t fill_four(const union fill_table *table, uint64_t hash, unsigned width)
{
    const uint16_t *codes = table->codes;

    return (uint64_t)codes[hash & 0xffff] | (uint64_t)codes[hash >> 16 & 0xffff] << width |
           (uint64_t)codes[hash >> 32 & 0xffff] << 2 * width |
           (uint64_t)codes[hash >> 48] << 3 * width;
}

PORTABLE uint64_t fill_integer(const union fill_table *table, uint64_t hash)
{
    return (uint64_t)(int64_t)(int16_t)table->codes[hash & 0xffff];
}

PORTABLE uint64_t fill_fp32(const union fill_table *table, uint32_t hash)
{
    const float *edge = table->edges + (hash & 0xffff);
    const float value = edge[0] + (edge[1] - edge[0]) * ((float)(hash >> 16) * 0x1p-16F);
    uint32_t bits;

    memcpy(&bits, &value, sizeof(bits));
    return bits;
}

PORTABLE uint64_t fill_fp64(const union fill_table *table, uint64_t hash)
{
    const float *edge = table->edges + (hash & 0xffff);
    const double value = edge[0] + (edge[1] - edge[0]) * ((double)(hash >> 16) * 0x1p-48);
    uint64_t bits;

    memcpy(&bits, &value, sizeof(bits));
    return bits;
}

PORTABLE uint64_t fill_word(enum dtype dtype, const union fill_table *table, uint64_t seed,
                            uint64_t index)
{
    const uint64_t hash = fill_hash(seed, index);

    switch (dtype) {
    case DTYPE_FP64:
        return fill_fp64(table, hash);
    case DTYPE_FP32:
        return fill_fp32(table, (uint32_t)hash) | fill_fp32(table, (uint32_t)(hash >> 32)) << 32;
    case DTYPE_INT64:
        return fill_integer(table, hash);
    case DTYPE_INT32:
        return (uint32_t)fill_integer(table, hash) | fill_integer(table, hash >> 32) << 32;
    case DTYPE_FP16:
    case DTYPE_BF16:
    case DTYPE_INT16:
        return fill_four(table, hash, 16);
    default:
        return fill_four(table, hash, 8) | fill_four(table, fill_hash(seed, ~index), 8) << 32;
    }
}
