#include "common/rerun/health.h"

#include "tests/unit/support/sample.h"

#define LOST_LOCK "clocks locked at 1500/3996 MHz did not hold: read "

static const struct row {
    bool locked;
    uint32_t throttle_reasons;
    struct range sm_mhz;
    const char *now;
    const char *first;
} rows[] = {
    {false, THROTTLE_POWER_CAP, {1100, 1965}, "", ""},
    {false, 0x08, {480, 1965}, "a hardware slowdown slowed the device: read 480-1965 MHz", ""},
    {false, 0x80, {480, 480}, "the power brake slowed the device: read 480-480 MHz", ""},
    {true, 0x88, {1500, 1500}, "the power brake slowed the device: read 1500-1500 MHz", ""},
    {true, 0, {1493, 1507}, "", ""},
    {true, THROTTLE_POWER_CAP, {1492, 1500}, "", LOST_LOCK "1492-1500/3996-3996 MHz"},
    {true, 0, {1500, 1508}, "", LOST_LOCK "1500-1508/3996-3996 MHz"},
    {true, 0, {1450, 1550}, "", LOST_LOCK "1450-1550/3996-3996 MHz"},
    {true,
     THROTTLE_POWER_CAP,
     {1449, 1500},
     LOST_LOCK "1449-1500/3996-3996 MHz",
     LOST_LOCK "1449-1500/3996-3996 MHz"},
    {true,
     0,
     {1500, 1551},
     LOST_LOCK "1500-1551/3996-3996 MHz",
     LOST_LOCK "1500-1551/3996-3996 MHz"},
};

static void check(__typeof__(health_find_disturbance) *find, const struct row *row,
                  const char *wanted)
{
    const struct health health = {.throttle_reasons = row->throttle_reasons,
                                  .sm_mhz = row->sm_mhz,
                                  .memory_mhz = {3996, 3996}};
    AUTO(buffer_free) struct buffer reason = {0};

    find(&health, row->locked ? &(struct clocks){1500, 3996} : &(struct clocks){0}, &reason);
    assert_string_equal(buffer_text(&reason), wanted);
}

TEST(a_slowed_device_is_disturbed_and_a_lock_holds_within_50_mhz)
{
    EACH (row, ROWS(rows))
        check(health_find_disturbance, row, row->now);
}

TEST(the_first_version_of_the_rule_stays_as_it_was_released)
{
    EACH (row, ROWS(rows))
        check(health_find_disturbance_v1, row, row->first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(a_slowed_device_is_disturbed_and_a_lock_holds_within_50_mhz),
        RUN(the_first_version_of_the_rule_stays_as_it_was_released),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
