/* The health check's processes are scripts here, so that they can go wrong in any way. */
#include "worker/health/health_check.h"

#include <sys/stat.h>

#include "common/base/file.h"
#include "tests/unit/support/sample.h"

#define SAY(json) "echo '" json "' >&3;"
#define HEALTHY SAY("{\"health\": {}}")
#define HANG "exec sleep 600;"
#define WATCH "trap 'over=1' TERM;" HEALTHY "until [ $over ]; do sleep 0.01; done;" HEALTHY
#define MEASURED(health)                                                                    \
    SAY("{\"health\": {\"sm_mhz\": [1500, 1500], \"memory_mhz\": [3996, 3996]" health "}, " \
        "\"sentinel_ns\": {\"launch\": 1, \"bandwidth\": 2, \"compute\": 3}}")

enum {
    SHORT_MS = 300
};

static void wait_for(struct health_check *check, struct loop *loop)
{
    while (!health_check_advance(check, loop))
        loop_wait(loop);
}

static struct health check(const char *watch, const char *calibrate, int64_t timeout_ms)
{
    const char *program =
        sample_write("trial", sample_text("#!/bin/sh\nif [ $1 = watch ]; then %s else %s fi\n",
                                          watch, calibrate));
    AUTO(loop_close) struct loop loop = {0};
    struct slot_info slot;
    struct error err;

    assert_int_equal(chmod(program, 0700), 0);
    assert_done(loop_open(&loop, &err));
    assert_done(slot_decode(sample_slot(""), &slot, &err));

    struct health_check *check = health_check_start(
        &(struct health_check_spec){&slot, sample_path("history"), program, timeout_ms});
    wait_for(check, &loop);
    health_check_finish(check);
    wait_for(check, &loop);

    const struct health health = *health_check_health(check);
    assert_int_equal(health_check_objection(check) != NULL,
                     *health.hardware_fault || *health.calibration || *health.unread);
    health_check_destroy(check);
    return health;
}

TEST(only_an_undisturbed_reading_is_learned)
{
    assert_contains(
        check(WATCH, MEASURED(", \"foreign_processes\": 1"), HEALTH_CHECK_TIMEOUT_MS).calibration,
        "1 other process");
    assert_false(file_exists(sample_path("history")));

    const struct health health = check(WATCH, MEASURED(""), HEALTH_CHECK_TIMEOUT_MS);
    assert_string_equal(
        sample_text("%s%s%s", health.hardware_fault, health.calibration, health.unread), "");
    assert_int_equal(health.usual.ns[SENTINEL_COMPUTE], 3);
    assert_true(file_exists(sample_path("history")));
}

TEST(a_process_that_hangs_is_a_hardware_fault)
{
    assert_contains(check(HANG, MEASURED(""), SHORT_MS).hardware_fault, "its watch did not end");
    assert_contains(check(WATCH, HANG, SHORT_MS).hardware_fault, "does not answer");
    assert_contains(check("trap '' TERM;" HEALTHY HANG, MEASURED(""), SHORT_MS).hardware_fault,
                    "does not answer");
}

TEST(a_watch_that_dies_leaves_xids_unread)
{
    assert_contains(check("echo broken; exit 1;", MEASURED(""), HEALTH_CHECK_TIMEOUT_MS).unread,
                    "exited with status 1: broken");
    assert_contains(check("trap '' TERM;" HEALTHY, MEASURED(""), HEALTH_CHECK_TIMEOUT_MS).unread,
                    "ended early");
}

TEST(a_calibration_without_a_reading_does_not_pass)
{
    static const struct {
        const char *script;
        const char *reason;
    } rows[] = {
        {"exit 0;", "exited with status 0"},
        {MEASURED("") "kill -KILL $$;", "was killed"},
        {HEALTHY, "no sentinel ran"},
        {SAY("{\"health\": {}, \"failure\": \"out of memory\"}"), "out of memory"},
        {SAY("{}"), "malformed report"},
        {"head -c 65537 /dev/zero >&3;", "limit of 64 KiB"},
        {"for i in $(seq 9); do " HEALTHY " done;", "limit of 8"},
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_contains(check(WATCH, rows[i].script, HEALTH_CHECK_TIMEOUT_MS).calibration,
                        rows[i].reason);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(only_an_undisturbed_reading_is_learned),
        RUN(a_process_that_hangs_is_a_hardware_fault),
        RUN(a_watch_that_dies_leaves_xids_unread),
        RUN(a_calibration_without_a_reading_does_not_pass),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
