#include "worker/health/baseline.h"

#include "tests/unit/support/sample.h"

static const char *take(struct baseline *baseline, struct sentinels reading, bool locked,
                        bool before_job)
{
    AUTO(buffer_free) struct buffer reason = {0};

    baseline_take(baseline, &reading, locked, before_job, &reason);
    return sample_text("%s", buffer_text(&reason));
}

static struct sentinels compute(int64_t ns)
{
    return (struct sentinels){{1000, 1000, ns}};
}

static struct baseline with_readings(size_t count)
{
    struct baseline baseline = {0};

    for (size_t i = 0; i < count; i++)
        assert_string_equal(take(&baseline, compute(1000), true, true), "");
    return baseline;
}

TEST(each_limit_holds_on_both_sides)
{
    static const struct {
        enum sentinel kind;
        bool locked;
        int64_t low_ns;
        int64_t high_ns;
    } limits[] = {
        {SENTINEL_LAUNCH, true, 666, 1500},    {SENTINEL_LAUNCH, false, 666, 1500},
        {SENTINEL_BANDWIDTH, true, 952, 1050}, {SENTINEL_BANDWIDTH, false, 909, 1100},
        {SENTINEL_COMPUTE, true, 952, 1050},   {SENTINEL_COMPUTE, false, 909, 1100},
    };

    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        const int64_t times[] = {limits[i].low_ns, limits[i].high_ns, limits[i].low_ns - 1,
                                 limits[i].high_ns + 1};

        for (size_t j = 0; j < COUNT_OF(times); j++) {
            struct baseline baseline = with_readings(BASELINE_SETTLED);
            struct sentinels reading = compute(1000);

            reading.ns[limits[i].kind] = times[j];
            if (j < 2)
                assert_string_equal(take(&baseline, reading, limits[i].locked, true), "");
            else
                assert_contains(take(&baseline, reading, limits[i].locked, true),
                                sentinel_names[limits[i].kind]);
        }
    }
}

TEST(the_first_job_is_compared_with_the_reading_before_it)
{
    struct baseline baseline = with_readings(1);

    assert_contains(take(&baseline, compute(2000), true, false), "the compute sentinel took 2");
    assert_int_equal(baseline.count, 1);
}

TEST(a_bad_first_reading_does_not_block_the_device)
{
    struct baseline baseline = with_readings(BASELINE_SETTLED - 1);

    assert_string_equal(take(&baseline, compute(500), true, true), "");
    assert_int_equal(baseline.count, 1);
    assert_int_equal(baseline_usual(&baseline).ns[SENTINEL_COMPUTE], 500);
}

TEST(bad_readings_never_become_usual)
{
    struct baseline baseline = with_readings(BASELINE_SETTLED);

    for (int i = 0; i < 2 * BASELINE_FULL; i++)
        assert_contains(take(&baseline, compute(1200), true, true), "compute");
    assert_string_equal(take(&baseline, compute(1000), true, true), "");
}

TEST(a_slow_decline_is_caught)
{
    struct baseline baseline = with_readings(BASELINE_FULL);
    int64_t ns = 1000;

    while (ns < 2000 && !*take(&baseline, compute(ns), true, true))
        ns++;
    assert_int_equal(ns, 1051);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(each_limit_holds_on_both_sides),
        RUN(the_first_job_is_compared_with_the_reading_before_it),
        RUN(a_bad_first_reading_does_not_block_the_device),
        RUN(bad_readings_never_become_usual),
        RUN(a_slow_decline_is_caught),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
