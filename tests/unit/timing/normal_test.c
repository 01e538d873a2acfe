#include "worker/timing/normal.h"

#include "common/base/alloc.h"
#include "tests/unit/support/check.h"

/* The known answers that Philox's authors publish. */
static void philox_gives_the_published_words(void **state)
{
    static const struct {
        struct philox counter;
        uint64_t key;
        struct philox words;
    } rows[] = {
        {{{0}}, 0, {{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}}},
        {{{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}},
         0x299f31d0a4093822,
         {{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}}},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct philox found = philox_of(rows[i].counter, rows[i].key);

        assert_memory_equal(&found, &rows[i].words, sizeof(found));
    }
}

static void the_numbers_are_standard_normal(void **state)
{
    const int groups = 25000;
    const double count = groups * NORMAL_GROUP;
    double mean = 0;
    double variance = 0;
    double within_one = 0;

    (void)state;
    for (int index = 0; index < groups; index++) {
        float values[NORMAL_GROUP];

        normal_group(7, (uint64_t)index, values);
        for (int i = 0; i < NORMAL_GROUP; i++) {
            mean += values[i] / count;
            variance += values[i] * values[i] / count;
            within_one += (fabsf(values[i]) < 1) / count;
        }
    }
    assert_true(fabs(mean) < 0.01 && fabs(variance - 1) < 0.02 && fabs(within_one - 0.683) < 0.01);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(philox_gives_the_published_words),
        cmocka_unit_test(the_numbers_are_standard_normal),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
