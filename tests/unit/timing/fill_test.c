#include "worker/timing/fill.h"

#include "common/base/alloc.h"
#include "tests/unit/support/check.h"
#include "worker/timing/host/loops.h"

enum {
    COUNT = 1 << 17,
    SEED = 20260801
};

struct statistics {
    double mean;
    double deviation;
    double min;
    double max;
    double within_one;  /* The share of elements from -1 to 1. */
    double correlation; /* Of each element with the one before it. */
};

static void *native(enum dtype dtype, uint64_t seed)
{
    AUTO_FREE union fill_table *table = xcalloc(1, sizeof(*table));
    const size_t word_count = fill_word_count(COUNT * dtype_bytes(dtype));
    uint64_t *words = xcalloc(word_count, sizeof(*words));

    fill_table_make(dtype, table);
    loops_fill(&(struct fill_task){dtype, table, seed, words, word_count});

    /* A GPU computes each word on its own. */
    for (size_t i = 0; i < word_count; i++)
        if (words[i] != fill_word(dtype, table, seed, i))
            fail_msg("word %zu of %s differs", i, dtype_package_names[dtype]);
    return words;
}

static struct statistics statistics_of(enum dtype dtype)
{
    AUTO_FREE void *data = native(dtype, SEED);
    struct statistics found = {.min = INFINITY, .max = -INFINITY};
    double squares = 0;
    double products = 0;

    for (size_t i = 0; i < COUNT; i++) {
        const double value = element_read(dtype, data, i);

        found.mean += value / COUNT;
        found.min = fmin(found.min, value);
        found.max = fmax(found.max, value);
        found.within_one += fabs(value) <= 1 ? 1.0 / COUNT : 0;
        squares += value * value / COUNT;
        products += value * element_read(dtype, data, (i + COUNT - 1) % COUNT) / COUNT;
    }

    const double variance = squares - found.mean * found.mean;
    found.deviation = sqrt(variance);
    found.correlation = (products - found.mean * found.mean) / variance;
    return found;
}

static void wide_floats_are_standard_normal(void **state)
{
    (void)state;
    for (enum dtype dtype = DTYPE_FP64; dtype <= DTYPE_BF16; dtype++) {
        const struct statistics found = statistics_of(dtype);

        assert_float_equal(found.mean, 0, 0.015);
        assert_float_equal(found.deviation, 1, 0.01);
        assert_float_equal(found.within_one, 0.6827, 0.01);
        assert_float_equal(found.correlation, 0, 0.015);
        assert_true(found.min < -3.5 && found.min > -4.5 && found.max > 3.5 && found.max < 4.5);
    }
}

static void fp8_is_clamped_to_two(void **state)
{
    (void)state;
    for (enum dtype dtype = DTYPE_FP8_E4M3; dtype <= DTYPE_FP8_E5M2; dtype++) {
        const struct statistics found = statistics_of(dtype);

        assert_float_equal(found.mean, 0, 0.015);
        assert_float_equal(found.deviation, 0.96, 0.015);
        assert_true(found.min == -2 && found.max == 2);
    }
}

static void integers_are_uniform_over_their_range(void **state)
{
    (void)state;
    static const double ranges[DTYPE_COUNT][2] = {
        [DTYPE_INT64] = {-1024, 1023}, [DTYPE_INT32] = {-1024, 1023}, [DTYPE_INT16] = {-1024, 1023},
        [DTYPE_INT8] = {-128, 127},    [DTYPE_UINT8] = {0, 255},      [DTYPE_BOOL] = {0, 1},
    };

    for (enum dtype dtype = DTYPE_INT64; dtype <= DTYPE_BOOL; dtype++) {
        const struct statistics found = statistics_of(dtype);
        const double values = ranges[dtype][1] - ranges[dtype][0] + 1;
        const double deviation = sqrt((values * values - 1) / 12);

        assert_true(found.min == ranges[dtype][0] && found.max == ranges[dtype][1]);
        assert_true(fabs(found.mean - (found.min + found.max) / 2) < 0.015 * deviation);
        assert_true(fabs(found.deviation - deviation) < 0.01 * deviation);
        assert_float_equal(found.correlation, 0, 0.015);
    }
}

static void the_seed_alone_decides_the_values(void **state)
{
    (void)state;
    AUTO_FREE uint32_t *first = native(DTYPE_FP32, SEED);
    AUTO_FREE uint32_t *again = native(DTYPE_FP32, SEED);
    AUTO_FREE uint32_t *other = native(DTYPE_FP32, SEED + 1);
    size_t equal = 0;

    assert_memory_equal(first, again, COUNT * sizeof(*first));
    for (size_t i = 0; i < COUNT; i++)
        equal += first[i] == other[i];
    assert_int_equal(equal, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wide_floats_are_standard_normal),
        cmocka_unit_test(fp8_is_clamped_to_two),
        cmocka_unit_test(integers_are_uniform_over_their_range),
        cmocka_unit_test(the_seed_alone_decides_the_values),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
