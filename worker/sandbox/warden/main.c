/* reprise-warden; warden.h has its contract. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/cli/command.h"
#include "common/service/loop.h"
#include "worker/sandbox/warden/enclosure.h"
#include "worker/sandbox/warden/usage.h"
#include "worker/sandbox/warden/warden.h"
#include "worker/sandbox/warden/witness.h"

enum {
    GAP_MS_MIN = 50,
    GAP_MS_MAX = 2000,
    REST_PER_WORK = 100, /* Looking takes about a hundredth of one core from the trial. */
    SECOND_LOOK_MS = 20
};

struct warden {
    struct limits limits;
    char **folders; /* WARDEN_FOLDERS of them. */
    struct grants grants;
    struct broker broker;
    pid_t program; /* 0 once it is reaped. */
    struct warden_report report;
};

/* One kind of look at what they use. */
struct round {
    enum limit (*look)(const struct warden *warden);
    int64_t due_ms;
};

static bool has_namespaces(void)
{
    return getpid() == 1;
}

static enum limit count_processes(const struct warden *warden, bool fairly)
{
    const struct descendants all = usage_find_descendants();
    int64_t threads = 0;
    int64_t bytes = 0;

    EACH (process, all) {
        if (process->pid == warden->broker.witness)
            continue;
        threads += process->threads;
        bytes += fairly ? usage_fair_memory(process) : process->memory_bytes;
    }
    free(all.items);
    if (threads > warden->limits.most[LIMIT_PROCESSES])
        return LIMIT_PROCESSES;
    return bytes > warden->limits.most[LIMIT_MEMORY] ? LIMIT_MEMORY : LIMIT_NONE;
}

static enum limit look_at_processes(const struct warden *warden)
{
    const enum limit passed = count_processes(warden, false);

    if (passed != LIMIT_MEMORY)
        return passed;
    /* Until it execs, a new process seems to have all its parent's memory a second time. */
    clock_sleep_ms(SECOND_LOOK_MS);
    return count_processes(warden, true);
}

static enum limit look_at_files(const struct warden *warden)
{
    const int64_t *most = warden->limits.most;
    const int64_t scratch_bytes =
        has_namespaces() ? usage_of_file_system("/tmp") + usage_of_file_system("/dev/shm")
                         : usage_of_folder(getenv("TMPDIR"));
    int64_t cache_bytes = 0;

    for (size_t i = 0; i < WARDEN_FOLDERS; i++)
        cache_bytes += *warden->folders[i] ? usage_of_folder(warden->folders[i]) : 0;
    if (cache_bytes > most[LIMIT_CACHE])
        return LIMIT_CACHE;
    return scratch_bytes > most[LIMIT_SCRATCH] ? LIMIT_SCRATCH : LIMIT_NONE;
}

static int64_t worked_us(void)
{
    return (int64_t)clock() / (CLOCKS_PER_SEC / 1000000);
}

static void make_round(struct warden *warden, struct round *round, struct loop *loop)
{
    if (warden->report.passed == LIMIT_NONE && clock_ms() >= round->due_ms) {
        const int64_t began_us = worked_us();

        warden->report.passed = round->look(warden);

        const int64_t gap_ms = GAP_MS_MIN + (worked_us() - began_us) * REST_PER_WORK / 1000;
        round->due_ms = clock_ms() + (gap_ms < GAP_MS_MAX ? gap_ms : GAP_MS_MAX);
    }
    loop_wake_at(loop, round->due_ms);
}

/* Returns whether any child is left. */
static bool reap(struct warden *warden)
{
    int status;
    pid_t pid;

    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid == warden->program) {
            warden->report.wait_status = status;
            warden->program = 0;
        }
    }
    return pid == 0;
}

static bool is_asked_to_kill(void)
{
    char byte;

    return recv(WARDEN_SOCKET_FD, &byte, 1, MSG_DONTWAIT) >= 0 || errno != EAGAIN;
}

static void watch(struct warden *warden, struct loop *loop)
{
    const int64_t first_ms = clock_ms() + GAP_MS_MIN;
    struct round rounds[] = {{look_at_processes, first_ms}, {look_at_files, first_ms}};

    while (reap(warden) && warden->program && !is_asked_to_kill()) {
        for (size_t i = 0; i < COUNT_OF(rounds); i++)
            make_round(warden, &rounds[i], loop);
        if (warden->report.passed != LIMIT_NONE)
            return;
        broker_serve(&warden->broker);
        loop_watch(loop, warden->broker.fd, POLLIN);
        loop_watch(loop, WARDEN_SOCKET_FD, POLLIN);
        loop_wait(loop);
    }
}

static void kill_descendants(void)
{
    if (has_namespaces()) {
        kill(-1, SIGKILL);
        return;
    }

    const struct descendants all = usage_find_descendants();
    EACH (process, all)
        kill(process->pid, SIGKILL);
    free(all.items);
}

static void end_all(struct warden *warden, struct loop *loop)
{
    while (reap(warden)) {
        kill_descendants();
        loop_wake_at(loop, clock_ms() + GAP_MS_MIN);
        loop_wait(loop);
    }
}

/* Before Linux 5.14, RLIMIT_NPROC also counts the user's processes outside the sandbox. */
static bool counts_processes_by_namespace(void)
{
    struct utsname system;

    return uname(&system) == 0 && strverscmp(system.release, "5.14") >= 0;
}

static void lower(__rlimit_resource_t resource, int64_t most)
{
    (void)setrlimit(resource, &(struct rlimit){(rlim_t)most, (rlim_t)most});
}

/* These stop what would be too fast for the next look. They lie past the limits, so that a look
 * still finds which one it was. Root is exempt from RLIMIT_NPROC. */
static void set_backstops(const int64_t *most)
{
    lower(RLIMIT_CORE, 0);
    lower(RLIMIT_FSIZE, most[LIMIT_SCRATCH] + most[LIMIT_CACHE]);
    if (has_namespaces() && counts_processes_by_namespace())
        lower(RLIMIT_NPROC, 2 * most[LIMIT_PROCESSES] + 2);
}

/* When the machine runs out of memory, the program is to go before the worker does. */
static void offer_to_oom_killer(pid_t pid)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/oom_score_adj", pid);
    const int fd = open(path, O_WRONLY | O_CLOEXEC);

    if (fd < 0)
        return;
    dprintf(fd, "1000");
    close(fd);
}

static int start(struct warden *warden, char **argv, bool is_enclosed, struct error *err)
{
    const bool has_events = fcntl(PROCESS_EXTRA_FD, F_GETFD) == 0;
    const int input_fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, WARDEN_SOCKET_FD + 1);

    set_backstops(warden->limits.most);
    /* Orphans come to us, and package code can neither trace us nor open our socket. */
    if (input_fd < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0 ||
        fcntl(WARDEN_SOCKET_FD, F_SETFD, FD_CLOEXEC) < 0)
        return FAIL_ERRNO(err, "cannot take charge of %s", argv[0]);

    const struct process_spec spec = {
        .argv = (const char *const *)argv,
        .input_fd = input_fd,
        .output_fd = STDOUT_FILENO,
        .error_fd = STDERR_FILENO,
        .extra_fds = {has_events ? PROCESS_EXTRA_FD : 0},
    };
    warden->program = is_enclosed ? enclosure_start(spec, &warden->grants, &warden->broker, err)
                                  : process_start(&spec, err);
    if (warden->program < 0)
        return -1;
    offer_to_oom_killer(warden->program);
    return 0;
}

/* Returns the program's words, or NULL. */
static char **read_grants(char **words, struct grants *grants)
{
    static const char *const names[] = {WARDEN_READ, WARDEN_WRITE, WARDEN_DEVICE, WARDEN_LINK,
                                        NULL};
    struct strings *lists[] = {&grants->read, &grants->write, &grants->devices, &grants->links};

    for (; words[0] && words[1]; words += 2) {
        const int list = text_index(names, words[0]);

        if (list < 0)
            return text_equal(words[0], "--") ? words + 1 : NULL;
        strings_add(lists[list], words[1]);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    struct warden warden = {.broker.fd = -1, .report.passed = LIMIT_NONE};
    bool understood = argc > 1 + WARDEN_LIMITS + WARDEN_FOLDERS && getenv("TMPDIR");
    struct loop loop;
    struct error err;

    for (int i = 0; understood && i < WARDEN_LIMITS; i++)
        understood = text_to_integer(argv[1 + i], &warden.limits.most[i]);

    char **grants = understood ? argv + 1 + WARDEN_LIMITS + WARDEN_FOLDERS : NULL;
    char **program = grants ? read_grants(grants, &warden.grants) : NULL;
    if (!program) {
        fputs(WARDEN_PROGRAM " is started by reprise-worker, and has no other use.\n", stderr);
        _exit(EXIT_USAGE);
    }
    warden.broker.report = &warden.report;
    warden.folders = argv + 1 + WARDEN_LIMITS;
    if (loop_open(&loop, &err) < 0 || start(&warden, program, program > grants + 1, &err) < 0) {
        fprintf(stderr, WARDEN_PROGRAM ": %s\n", err.text);
        _exit(EXIT_FAILED);
    }
    watch(&warden, &loop);
    if (warden.broker.witness)
        witness_hear(&warden.broker);
    end_all(&warden, &loop);
    if (warden.report.passed == LIMIT_NONE)
        warden.report.passed = look_at_files(&warden);
    /* Not exit(): a leak checker would have to trace us. */
    _exit(file_write_all(WARDEN_SOCKET_FD, &warden.report, sizeof(warden.report)) < 0);
}
