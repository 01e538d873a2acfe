#include "coordinator/daemon/database_clock.h"

#include "tests/unit/support/check.h"

enum {
    HOUR_MS = 3600000,
    START_MS = 100 * HOUR_MS, /* The database's time when ours is 0. */
};

static struct clock_reading read_at(int64_t our_ms, int64_t step_ms, int64_t renewed_at_ms)
{
    return (struct clock_reading){our_ms, our_ms, 1000 * (START_MS + our_ms + step_ms),
                                  1000 * (START_MS + renewed_at_ms)};
}

/* A standby looks at 0, the leader commits for the last time at 200, and the standby looks again.
 */
static int64_t step_seen(int64_t our_ms, int64_t step_ms)
{
    const struct clock_reading first = read_at(0, 0, 0);
    const struct clock_reading second = read_at(our_ms, step_ms, 200);
    struct database_clock clock = {0};

    database_clock_look(&clock, &first);
    database_clock_look(&clock, &second);
    return database_clock_step_ms(&clock, &second);
}

static void standby_sees_a_step_back_just_after_the_last_commit(void **state)
{
    (void)state;
    assert_int_equal(step_seen(500, 0), 0);
    assert_in_range(-step_seen(500, -HOUR_MS), HOUR_MS - 500, HOUR_MS);
}

static void absence_is_not_taken_for_a_step(void **state)
{
    (void)state;
    assert_int_equal(step_seen(INT64_C(6) * HOUR_MS, 0), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(standby_sees_a_step_back_just_after_the_last_commit),
        cmocka_unit_test(absence_is_not_taken_for_a_step),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
