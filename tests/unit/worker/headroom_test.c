#include "worker/machine/headroom.h"

#include <unistd.h>

#include "tests/unit/support/sample.h"

/* The cores 0 and 2 are spare, and core 1 is always idle. */
struct machine {
    struct headroom headroom;
    int64_t now_ms;
    long idle_ms;
};

static bool allows(struct machine *machine, int64_t passed_ms, long idle_ms, size_t builds)
{
    AUTO(loop_close) struct loop loop = {0};
    const long tick_ms = 1000 / sysconf(_SC_CLK_TCK);
    cpu_set_t spare;

    CPU_ZERO(&spare);
    CPU_SET(0, &spare);
    CPU_SET(2, &spare);
    machine->now_ms += passed_ms;
    machine->idle_ms += idle_ms;

    const long all = machine->now_ms / tick_ms;
    sample_write("root/proc/stat",
                 sample_text("cpu  1 1 1 %ld 1\ncpu0 %ld 0 0 7 0 0\ncpu1 0 0 0 %ld 0 0\n"
                             "cpu2 0 0 0 %ld 0 0\nintr 5\n",
                             all, all, all, machine->idle_ms / tick_ms));
    return headroom_allows_build(&machine->headroom, sample_path("root"), &spare, builds,
                                 machine->now_ms, &loop);
}

TEST(another_build_needs_spare_cores_that_were_just_seen_idle)
{
    struct machine machine = {0};

    sample_write("root/proc/meminfo", "MemTotal: 99999999 kB\nMemAvailable:   67108864 kB\n");
    assert_true(allows(&machine, 5000, 0, 0));
    assert_false(allows(&machine, 5000, 5000, 1));
    assert_true(allows(&machine, 100, 50, 1));
    assert_false(allows(&machine, 90, 90, 2));
    assert_true(allows(&machine, 10, 10, 2));
    assert_false(allows(&machine, 100, 40, 3));
}

TEST(another_build_needs_memory_in_the_machine_and_in_each_cgroup_above_it)
{
    struct machine machine = {0};

    sample_write("root/proc/meminfo", "MemAvailable:   16777216 kB\n");
    assert_false(allows(&machine, 5000, 0, 1));
    assert_true(allows(&machine, 100, 100, 7));
    assert_false(allows(&machine, 100, 100, 8));

    sample_write("root/proc/self/cgroup", "0::/job/step\n");
    sample_write("root/sys/fs/cgroup/job/step/memory.max", "max\n");
    sample_write("root/sys/fs/cgroup/job/memory.max", "17179869184\n");
    assert_true(allows(&machine, 100, 100, 3));
    assert_false(allows(&machine, 100, 100, 4));

    sample_write("root/proc/self/cgroup", "4:memory:/job\n0::/\n");
    sample_write("root/sys/fs/cgroup/memory/job/memory.limit_in_bytes", "8589934592\n");
    assert_true(allows(&machine, 100, 100, 1));
    assert_false(allows(&machine, 100, 100, 2));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(another_build_needs_spare_cores_that_were_just_seen_idle),
        RUN(another_build_needs_memory_in_the_machine_and_in_each_cgroup_above_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
