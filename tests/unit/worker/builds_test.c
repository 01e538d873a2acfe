#include "worker/daemon/builds.h"

#include "common/base/clock.h"
#include "tests/unit/support/sample.h"

TEST(a_shared_module_waits_for_room_as_an_early_build_does)
{
    AUTO(shared_modules_free) struct shared_modules modules = {0};
    AUTO(builds_free) struct builds builds = {0};
    AUTO(loop_close) struct loop loop = {0};
    const struct python python = {.interpreter = "/bin/true", .front = ""};
    const struct module_site site = {&python, &(struct sandbox){0}, sample_path("shared"),
                                     sample_path("scratch")};
    const struct digest solution = digest_of("", 0);
    cpu_set_t no_spare;

    CPU_ZERO(&no_spare);
    sample_write("outbox/a.recipe", "a");
    sample_write("outbox/b.recipe", "b");
    sample_write("outbox/same.recipe", "b");
    shared_modules_offer(&modules, &site, sample_path("outbox"));
    builds_count(&builds, &(struct job_build){.since_ms = clock_ms()}, &solution);
    builds_start_module(&builds, &modules, &no_spare, &loop);
    assert_int_equal(modules.waiting.count, 2);
    assert_int_equal(modules.builds.count, 0);

    builds_recount(&builds, 0);
    builds_start_module(&builds, &modules, &no_spare, &loop);
    builds_start_module(&builds, &modules, &no_spare, &loop);
    assert_int_equal(modules.waiting.count, 1);
    assert_false(builds_allow_early(&builds, &(struct job_build){0}, &solution, &no_spare, &loop));
}

TEST(a_build_that_ends_badly_beside_a_module_is_made_again_alone)
{
    AUTO(builds_free) struct builds builds = {0};
    const struct digest solution = digest_of("", 0);
    struct job_build build = {.since_ms = clock_ms()};

    builds_count(&builds, &build, &solution);
    builds_note_crowding(&builds, &build);
    assert_false(job_build_put_off(&build, true));

    builds_recount(&builds, 1);
    builds_count(&builds, &build, &solution);
    builds_note_crowding(&builds, &build);
    assert_false(job_build_put_off(&build, false));
    assert_true(job_build_put_off(&build, true));
    assert_true(build.is_repeat);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(a_shared_module_waits_for_room_as_an_early_build_does),
        RUN(a_build_that_ends_badly_beside_a_module_is_made_again_alone),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
