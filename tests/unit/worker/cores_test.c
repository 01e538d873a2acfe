#include "worker/machine/cores.h"

#include "common/base/file.h"
#include "tests/unit/support/sample.h"

static const struct slot_info host[] = {{.kind = DEVICE_HOST, .id = "cpu"}};
static const struct slot_info gpus[] = {{.index = 0, .kind = DEVICE_CUDA, .id = "GPU-a"},
                                        {.index = 1, .kind = DEVICE_CUDA, .id = "GPU-b"},
                                        {.index = 2, .kind = DEVICE_CUDA, .id = "GPU-c"}};

static void place_gpu(const char *id, const char *bus, const char *near)
{
    sample_write(sample_text("root/proc/driver/nvidia/gpus/%s/information", bus),
                 sample_text("GPU UUID: \t %s\n", id));
    sample_write(sample_text("root/sys/bus/pci/devices/%s/local_cpulist", bus), near);
}

/* Two nodes of four cores, each with the threads N and N + 8. */
static void make_machine(void)
{
    for (int cpu = 0; cpu < 16; cpu++)
        sample_write(
            sample_text("root/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu),
            sample_text("%d,%d\n", cpu % 8, cpu % 8 + 8));
    place_gpu("GPU-a", "0000:17:00.0", "4-7,12-15\n");
    place_gpu("GPU-b", "0000:2a:00.0", "0-3,8-11\n");
    place_gpu("GPU-c", "0000:3d:00.0", "4-7,12-15\n");
}

static struct cores share(unsigned mask, const struct slot_info *slots, size_t count)
{
    struct cores cores;
    cpu_set_t allowed;

    CPU_ZERO(&allowed);
    for (size_t cpu = 0; cpu < 16; cpu++)
        if (mask >> cpu & 1)
            CPU_SET(cpu, &allowed);
    cores_share_out(sample_path("root"), &allowed, slots, count, &cores);
    return cores;
}

static void assert_cores(const cpu_set_t *set, const char *expected)
{
    AUTO_FREE char *found = cores_describe(set);

    assert_string_equal(found, expected);
}

TEST(each_gpu_gets_whole_cores_of_its_own_node)
{
    make_machine();

    const struct cores cores = share(0xffff, gpus, 3);
    assert_cores(&cores.spare, "0,4,8,12");
    assert_cores(&cores.of_slot[0], "5,7,13,15");
    assert_cores(&cores.of_slot[1], "1,2,3,9,10,11");
    assert_cores(&cores.of_slot[2], "6,14");
}

TEST(a_container_takes_no_more_threads_than_its_quota_and_those_near_its_gpu)
{
    make_machine();
    sample_write("root/proc/self/cgroup", "0::/\n");
    sample_write("root/sys/fs/cgroup/cpu.max", "550000 100000\n");

    AUTO(cores_free) struct cores cores = share(0xffff, gpus, 1);
    cpu_set_t used;
    CPU_OR(&used, &cores.spare, &cores.of_slot[0]);
    assert_int_equal(CPU_COUNT(&used), 5);
    assert_true(cores_are_apart(&cores, 0));
    for (size_t cpu = 0; cpu < 16; cpu++)
        assert_false(CPU_ISSET(cpu, &used) && cpu % 8 < 4);
}

TEST(a_node_without_a_gpu_is_spare)
{
    make_machine();

    const struct cores cores = share(0xffff, gpus, 1);
    assert_cores(&cores.spare, "0,1,2,3,4,8,9,10,11,12");
    assert_cores(&cores.of_slot[0], "5,6,7,13,14,15");
}

TEST(the_affinity_mask_wins_over_nearness)
{
    make_machine();

    const struct cores cores = share(0x000e, gpus, 1);
    assert_cores(&cores.spare, "1");
    assert_cores(&cores.of_slot[0], "2,3");
}

TEST(slots_share_what_is_too_little_and_leave_the_spare_core_alone)
{
    const struct cores two = share(0x3, gpus, 3);
    const struct cores one = share(0x4, gpus, 1);

    for (int slot = 0; slot < 3; slot++) {
        assert_cores(&two.of_slot[slot], "1");
        assert_true(cores_are_apart(&two, slot));
    }
    assert_cores(&one.of_slot[0], "2");
    assert_false(cores_are_apart(&one, 0));
}

TEST(a_host_gets_one_core_that_no_other_host_has)
{
    make_machine();

    AUTO(cores_free) struct cores first = share(0xffff, host, 1);
    AUTO(cores_free) struct cores second = share(0xffff, host, 1);
    assert_cores(&first.of_slot[0], "7");
    assert_cores(&second.of_slot[0], "6");
    assert_cores(&second.spare, "0,4,8,12");

    cores_free(&first);
    first = share(0xffff, host, 1);
    assert_cores(&first.of_slot[0], "7");
}

TEST(two_hosts_on_two_cores_get_one_each)
{
    AUTO(cores_free) struct cores first = share(0x3, host, 1);
    AUTO(cores_free) struct cores second = share(0x3, host, 1);

    assert_cores(&first.of_slot[0], "1");
    assert_cores(&second.of_slot[0], "0");
    assert_true(cores_are_apart(&first, 0) && cores_are_apart(&second, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(each_gpu_gets_whole_cores_of_its_own_node),
        RUN(a_container_takes_no_more_threads_than_its_quota_and_those_near_its_gpu),
        RUN(a_node_without_a_gpu_is_spare),
        RUN(the_affinity_mask_wins_over_nearness),
        RUN(slots_share_what_is_too_little_and_leave_the_spare_core_alone),
        RUN(a_host_gets_one_core_that_no_other_host_has),
        RUN(two_hosts_on_two_cores_get_one_each),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
