#include "worker/daemon/pace.h"

#include "common/rerun/slot.h"
#include "tests/unit/support/sample.h"

static void add_jobs(struct pace *pace, int count, int64_t build_ms, int64_t run_ms)
{
    while (count-- > 0) {
        pace_add(&pace->builds, build_ms);
        pace_add(&pace->runs, run_ms);
    }
}

TEST(a_slot_asks_for_the_jobs_that_run_while_its_slowest_build_lasts)
{
    struct pace pace = {0};

    add_jobs(&pace, 3, 2000, 20000);
    assert_int_equal(pace_jobs_ahead(&pace, 0), 1);
    add_jobs(&pace, 1, 100000, 20000);
    assert_int_equal(pace_jobs_ahead(&pace, 0), 7);
    add_jobs(&pace, 1, 2000, 3600000);
    assert_int_equal(pace_jobs_ahead(&pace, 0), 7);
    add_jobs(&pace, PACE_KEPT - 1, 2000, 20000);
    assert_int_equal(pace_jobs_ahead(&pace, 0), 1);
}

TEST(a_build_counts_before_it_has_ended_and_up_to_the_limit)
{
    struct pace pace = {0};

    assert_int_equal(pace_jobs_ahead(&pace, 0), 1);
    assert_int_equal(pace_jobs_ahead(&pace, 1000), 3);
    add_jobs(&pace, 1, 0, 0);
    assert_int_equal(pace_jobs_ahead(&pace, 600000), SLOT_AHEAD_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(a_slot_asks_for_the_jobs_that_run_while_its_slowest_build_lasts),
        RUN(a_build_counts_before_it_has_ended_and_up_to_the_limit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
