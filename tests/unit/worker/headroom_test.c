#include "worker/machine/headroom.h"

#include "tests/unit/support/sample.h"

struct machine {
    struct headroom headroom;
    int64_t now_ms;
};

/* The cores 0 and 2 are spare. */
static bool allows(struct machine *machine, int64_t passed_ms, size_t builds)
{
    AUTO(loop_close) struct loop loop = {0};
    cpu_set_t spare;

    CPU_ZERO(&spare);
    CPU_SET(0, &spare);
    CPU_SET(2, &spare);
    machine->now_ms += passed_ms;
    return headroom_allows_build(&machine->headroom, sample_path("root"), &spare, builds,
                                 machine->now_ms, &loop);
}

static void place_process(int pid, char state, int cpu, const char *children)
{
    static const char twelve[] = "1 1 1 1 1 1 1 1 1 1 1 1";

    sample_write(sample_text("root/proc/%d/task/%d/children", pid, pid), children);
    sample_write(sample_text("root/proc/%d/task/%d/stat", pid, pid),
                 sample_text("%d (a) S (b) %c %s %s %s %d 1 1\n", pid, state, twelve, twelve,
                             twelve + 2, cpu));
}

TEST(another_build_needs_a_spare_thread_that_no_process_of_ours_keeps_busy)
{
    struct machine machine = {0};

    sample_write("root/proc/meminfo", "MemTotal: 99999999 kB\nMemAvailable:   67108864 kB\n");
    assert_true(allows(&machine, 0, 0));
    assert_false(allows(&machine, 100, 1));

    sample_write("root/proc/thread-self/children", "10 20 30 ");
    place_process(10, 'S', 0, "11 12 ");
    place_process(11, 'R', 0, "");
    place_process(12, 'S', 2, "");
    place_process(20, 'R', 1, "");
    place_process(99, 'R', 2, "");
    assert_true(allows(&machine, 100, 1));
    assert_false(allows(&machine, 99, 2));
    assert_true(allows(&machine, 1, 2));
    place_process(12, 'D', 2, "");
    assert_false(allows(&machine, 100, 3));
}

TEST(another_build_needs_memory_in_the_machine_and_in_each_cgroup_above_it)
{
    struct machine machine = {0};

    sample_write("root/proc/thread-self/children", "");
    sample_write("root/proc/meminfo", "MemAvailable:   16777216 kB\n");
    assert_true(allows(&machine, 100, 7));
    assert_false(allows(&machine, 100, 8));

    sample_write("root/proc/self/cgroup", "0::/job/step\n");
    sample_write("root/sys/fs/cgroup/job/step/memory.max", "max\n");
    sample_write("root/sys/fs/cgroup/job/memory.max", "17179869184\n");
    assert_true(allows(&machine, 100, 3));
    assert_false(allows(&machine, 100, 4));

    sample_write("root/proc/self/cgroup", "4:memory:/job\n0::/\n");
    sample_write("root/sys/fs/cgroup/memory/job/memory.limit_in_bytes", "8589934592\n");
    assert_true(allows(&machine, 100, 1));
    assert_false(allows(&machine, 100, 2));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(another_build_needs_a_spare_thread_that_no_process_of_ours_keeps_busy),
        RUN(another_build_needs_memory_in_the_machine_and_in_each_cgroup_above_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
