#include "worker/sandbox/sandbox.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/base/file.h"
#include "tests/unit/support/sample.h"
#include "worker/sandbox/allotment.h"
#include "worker/sandbox/cgroup.h"
#include "worker/sandbox/system_mounts.h"
#include "worker/sandbox/warden/usage.h"

static int read_limit(const char *text, struct limits *limits, struct error *err)
{
    return limits_read(&(struct strings){(char *[]){(char *)text}, 1}, limits, err);
}

TEST(a_limit_is_a_count_or_a_size)
{
    const char *refused[] = {"memory",    "memory=",      "memory=0",     "memory=-1",
                             "memory=1X", "memory=1025T", "processes=1K", "time=1"};
    struct limits limits;
    struct error err;

    assert_done(read_limit("scratch=1536M", &limits, &err));
    assert_int_equal(limits.most[LIMIT_SCRATCH], INT64_C(1536) << 20);
    assert_string_equal(limit_describe(&limits, LIMIT_SCRATCH).text, "1,536 MiB");
    assert_string_equal(limit_describe(&limits, LIMIT_PROCESSES).text, "4,096");
    assert_done(read_limit("memory=1024T", &limits, &err));
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_refused(read_limit(refused[i], &limits, &err), refused[i]);
}

TEST(the_default_limits_follow_the_containers_cgroup)
{
    sample_write("two/proc/self/cgroup", "0::/pod/box\n");
    sample_write("two/sys/fs/cgroup/pod/memory.max", "134217728\n");
    sample_write("two/sys/fs/cgroup/pod/box/memory.max", "max\n");
    sample_write("two/sys/fs/cgroup/pod/box/pids.max", "1000\n");
    sample_write("two/sys/fs/cgroup/pod/box/cpu.max", "max 100000\n");
    assert_int_equal(limits_default(sample_path("two")).most[LIMIT_MEMORY], 64 << 20);
    assert_int_equal(limits_default(sample_path("two")).most[LIMIT_PROCESSES], 500);
    assert_int_equal(allotment_read(sample_path("two")).cpus, INT64_MAX);

    /* Under version 1 a container's folder is mounted as the root, and its path is the host's. */
    sample_write("one/proc/self/cgroup",
                 "5:cpuset:/\n4:cpu,cpuacct:/docker/a\n3:memory:/docker/a\n");
    sample_write("one/sys/fs/cgroup/memory/memory.limit_in_bytes", "268435456\n");
    sample_write("one/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
    sample_write("one/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    assert_int_equal(limits_default(sample_path("one")).most[LIMIT_MEMORY], 128 << 20);
    assert_int_equal(limits_default(sample_path("one")).most[LIMIT_PROCESSES], 4096);
    assert_int_equal(allotment_read(sample_path("one")).cpus, 1);
}

/* With ~ for the test's folder. */
static const char *join(const struct strings *words)
{
    AUTO(buffer_free) struct buffer text = {0};
    const char *folder = sample_path("");

    EACH (word, *words)
        buffer_join(&text, " ",
                    text_starts_with(*word, folder) ? sample_text("~/%s", *word + strlen(folder))
                                                    : *word);
    return sample_text("%s", buffer_text(&text));
}

TEST(the_nearest_folder_decides_and_links_on_the_way_are_kept)
{
    AUTO(mounts_free) struct mounts mounts = {0};
    AUTO(strings_free) struct strings argv = {0};

    sample_write("real/worker/job/request", "");
    sample_write("real/library", "");
    sample_write("unseen/key", "");
    assert_int_equal(symlink("real", sample_path("link")), 0);
    mounts_add(&mounts, sample_path("real/worker/job"), MOUNT_READ);
    mounts_add(&mounts, sample_path("link/worker"), MOUNT_HIDDEN);
    mounts_add(&mounts, sample_path("real/worker"), MOUNT_WRITE);
    mounts_add(&mounts, sample_path("link"), MOUNT_READ);
    mounts_add(&mounts, sample_path("link/library"), MOUNT_READ);
    mounts_add(&mounts, sample_path("unseen"), MOUNT_HIDDEN);
    mounts_add(&mounts, sample_path("absent"), MOUNT_READ);
    mounts_to_options(&mounts, &argv);
    assert_string_equal(join(&argv), "--symlink real ~/link --ro-bind-try ~/real ~/real "
                                     "--tmpfs ~/real/worker "
                                     "--ro-bind-try ~/real/worker/job ~/real/worker/job "
                                     "--remount-ro ~/real/worker");
}

TEST(a_toolkit_under_the_home_folder_is_shown_and_the_home_folder_is_not)
{
    AUTO(mounts_free) struct mounts mounts = {0};
    AUTO(strings_free) struct strings argv = {0};
    const struct toolchains toolchains = {
        .of_kind[DEVICE_HOST] = {(char *)sample_write("home/bin/cc", "")},
        .of_kind[DEVICE_CUDA] = {(char *)sample_write("home/cuda/bin/nvcc", "")}};

    setenv("HOME", sample_path("home"), 1);
    system_mounts_add(&mounts, &toolchains);
    mounts_to_options(&mounts, &argv);
    assert_true(strings_has(&argv, sample_path("home/cuda")));
    assert_true(strings_has(&argv, sample_path("home/bin")));
    assert_false(strings_has(&argv, sample_path("home")));
}

TEST(only_the_slots_gpu_has_its_device_file)
{
    AUTO(strings_free) struct strings own = {0};
    AUTO(strings_free) struct strings unknown = {0};
    const char *names[] = {"nvidia0", "nvidia1", "nvidiactl", "nvidia-uvm"};
    const char *root = sample_path("m");

    for (size_t i = 0; i < COUNT_OF(names); i++)
        sample_write(sample_text("m/dev/%s", names[i]), "");
    sample_write("m/proc/driver/nvidia/gpus/a/information",
                 "GPU UUID: GPU-a\nDevice Minor: \t 1\n");
    sample_write("m/proc/driver/nvidia/gpus/b/information",
                 "GPU UUID: GPU-b\nDevice Minor: \t 0\n");
    assert_true(cuda_support.find_files(root, "GPU-a", &own));
    assert_string_equal(join(&own), "~/m/dev/nvidiactl ~/m/dev/nvidia-uvm ~/m/dev/nvidia1");
    assert_false(cuda_support.find_files(root, "MIG-c", &unknown));
    assert_contains(join(&unknown), "~/m/dev/nvidia0 ~/m/dev/nvidia1");
}

static const char *content(const char *folder, const char *name)
{
    AUTO(buffer_free) struct buffer text = {0};
    struct error err;

    assert_done(file_read(sample_text("%s/%s", folder, name), 100, &text, &err));
    return sample_text("%s", text.data);
}

/* Plain files stand for the cgroup's. */
TEST(a_cgroup_is_used_only_when_it_is_ours_alone)
{
    const char *folder = sample_path("group");
    struct limits limits = {{[LIMIT_MEMORY] = 1000, [LIMIT_SCRATCH] = 24, [LIMIT_PROCESSES] = 10}};
    struct error err;

    sample_write("group/cgroup.controllers", "cpu memory pids\n");
    sample_write("group/cgroup.procs", sample_text("%d\n", getpid()));
    if (geteuid() == 0) {
        assert_false(cgroup_adopt(folder));
        if (setxattr(folder, "user.delegate", "1", 1, 0) < 0)
            skip();
    }
    assert_true(cgroup_adopt(folder));
    assert_string_equal(content(folder, "cgroup.subtree_control"), "+memory +pids");
    sample_write("group/cgroup.procs", sample_text("%d\n%d\n", getpid(), getppid()));
    assert_false(cgroup_adopt(folder));

    AUTO_FREE char *child = cgroup_make(folder, &limits, &err);
    assert_string_equal(content(child, "memory.max"), "1024");
    assert_string_equal(content(child, "pids.max"), "18");
    sample_write("group/memory.events", "oom 1\noom_kill 0\n");
    assert_false(cgroup_ran_out_of_memory(folder));
    sample_write("group/memory.events", "oom 1\noom_kill 2\n");
    assert_true(cgroup_ran_out_of_memory(folder));
}

static mode_t mode_of(const char *path)
{
    struct stat status;

    assert_int_equal(stat(path, &status), 0);
    return status.st_mode & ACCESSPERMS;
}

TEST(measuring_a_folder_opens_it_up_and_changes_nothing_outside)
{
    AUTO_FREE char *root = file_folder_of(sample_write("raced/outside", ""));
    const char *outside = sample_text("%s/outside", root);
    const char *inside = sample_text("%s/inside", root);
    const char *closed = sample_text("%s/closed", inside);
    const char *link = sample_text("%s/link", inside);

    assert_false(chmod(outside, 0644) || mkdir(inside, 0700) || mkdir(closed, 0) ||
                 symlink(outside, link));
    usage_of_folder(inside);
    assert_int_equal(mode_of(closed), 0700);

    const pid_t swapper = fork();
    if (swapper == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (const int fd = open(closed, O_RDONLY | O_CLOEXEC); fchmod(fd, 0) == 0;)
            (void)renameat2(AT_FDCWD, closed, AT_FDCWD, link, RENAME_EXCHANGE);
        _exit(1);
    }
    assert_true(swapper > 0);
    for (int i = 0; i < 5000; i++)
        usage_of_folder(inside);
    kill(swapper, SIGKILL);
    waitpid(swapper, NULL, 0);
    assert_int_equal(mode_of(outside), 0644);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(a_limit_is_a_count_or_a_size),
        RUN(the_default_limits_follow_the_containers_cgroup),
        RUN(the_nearest_folder_decides_and_links_on_the_way_are_kept),
        RUN(a_toolkit_under_the_home_folder_is_shown_and_the_home_folder_is_not),
        RUN(only_the_slots_gpu_has_its_device_file),
        RUN(a_cgroup_is_used_only_when_it_is_ours_alone),
        RUN(measuring_a_folder_opens_it_up_and_changes_nothing_outside),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
