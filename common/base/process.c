#include "common/base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/file.h"

enum {
    PASSED_FDS = 5,
    SPARE_FD = 64,
    OUTPUT_BYTES_MAX = 80 << 20
};

/* These two run between fork() and exec, so they may only make system calls. */
static int pass_descriptors(const struct process_spec *spec)
{
    int fds[PASSED_FDS] = {spec->input_fd, spec->output_fd, spec->error_fd, spec->extra_fds[0],
                           spec->extra_fds[1]};

    /* Out of the way first: a source may have the number that another is to get. */
    for (int i = 0; i < PASSED_FDS; i++) {
        if (fds[i] == 0 && i >= PROCESS_EXTRA_FD)
            continue;
        const int source = fds[i] ? fds[i] : open("/dev/null", O_RDWR | O_CLOEXEC);

        fds[i] = fcntl(source, F_DUPFD_CLOEXEC, SPARE_FD);
        if (fds[i] < 0)
            return -1;
    }
#ifdef SYS_close_range
    /* Marks what we inherited as close-on-exec, so that no daemon holds our caller's pipes. */
    (void)syscall(SYS_close_range, PROCESS_EXTRA_FD, ~0U, 1U << 2);
#endif
    for (int i = 0; i < PASSED_FDS; i++)
        if (fds[i] && dup2(fds[i], i) < 0)
            return -1;
    return 0;
}

static void become(const struct process_spec *spec, const char *program, pid_t parent)
{
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    (void)signal(SIGPIPE, SIG_DFL);
    if (spec->cgroup_fd && write(spec->cgroup_fd, "0", 1) < 0)
        return;
    if (spec->cores && sched_setaffinity(0, sizeof(*spec->cores), spec->cores) < 0)
        return;
    if (setsid() < 0 || pass_descriptors(spec) < 0 || (spec->folder && chdir(spec->folder) < 0))
        return;
    if (spec->uid && (setgroups(0, NULL) < 0 || setgid(spec->gid) < 0 || setuid(spec->uid) < 0))
        return;
    if (!spec->outlives_us && (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent))
        return;
    if (spec->before_exec && spec->before_exec(spec->context) < 0)
        return;
    execve(program, (char *const *)spec->argv,
           spec->environment ? (char *const *)spec->environment : environ);
}

pid_t process_start(const struct process_spec *spec, struct error *err)
{
    AUTO_FREE char *program = file_find_program(spec->argv[0]);
    const pid_t parent = getpid();
    int report[2];
    int cause = 0;

    if (!program)
        return FAIL_AS(err, ERROR_NOT_FOUND, "cannot find the program %s", spec->argv[0]);
    if (pipe2(report, O_CLOEXEC) < 0)
        return FAIL_ERRNO(err, "cannot start %s", program);

    const pid_t pid = fork();
    if (pid == 0) {
        const int report_fd = fcntl(report[1], F_DUPFD_CLOEXEC, SPARE_FD);

        become(spec, program, parent);
        cause = errno;
        _exit(write(report_fd, &cause, sizeof(cause)) < 0 ? 126 : 127);
    }
    cause = pid < 0 ? errno : 0;
    close(report[1]);
    if (pid > 0 && read(report[0], &cause, sizeof(cause)) > 0)
        waitpid(pid, NULL, 0);
    close(report[0]);
    errno = cause;
    return cause ? FAIL_ERRNO(err, "cannot start %s", program) : pid;
}

bool process_ended(pid_t pid, int *wait_status)
{
    siginfo_t info = {0};

    /* While the leader is unreaped, no other group can take its number. */
    if (waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid == 0)
        return false;
    process_kill(pid);
    waitpid(pid, wait_status, 0);
    return true;
}

void process_kill(pid_t pid)
{
    kill(-pid, SIGKILL);
}

struct label process_describe(int wait_status)
{
    struct label label;

    if (WIFSIGNALED(wait_status)) {
        AUTO_FREE char *text = xasprintf("was killed: %s", strsignal(WTERMSIG(wait_status)));

        TEXT_COPY(label.text, text);
    } else {
        TEXT_FORMAT(label.text, "exited with status %d", WEXITSTATUS(wait_status));
    }
    return label;
}

/* Returns false when the deadline came first. */
static bool collect(pid_t pid, int fd, int64_t deadline_ms, struct buffer *output, int *status)
{
    struct pollfd readable = {.fd = fd, .events = POLLIN};
    char block[16384];
    bool ended = false;

    while (clock_ms() < deadline_ms && output->size < OUTPUT_BYTES_MAX) {
        /* The pipe's end is not waited for: a child's own child may hold it open. */
        ended = ended || process_ended(pid, status);
        if (poll(&readable, 1, ended ? 0 : readable.fd < 0 ? 1 : 100) <= 0) {
            if (ended)
                break;
            continue;
        }
        const ssize_t got = read(fd, block, sizeof(block));
        if (got > 0)
            buffer_append(output, block, (size_t)got);
        else
            readable.fd = -1;
    }
    return ended;
}

int process_run(const struct process_spec *spec, int64_t timeout_ms, struct buffer *output,
                struct error *err)
{
    struct process_spec piped = *spec;
    int fds[2];
    int status = 0;

    if (pipe2(fds, O_CLOEXEC) < 0)
        return FAIL_ERRNO(err, "cannot start %s", spec->argv[0]);
    if (spec->answers_on_extra_fd) {
        piped.extra_fds[0] = fds[1];
    } else {
        piped.output_fd = fds[1];
        piped.error_fd = spec->error_fd ? spec->error_fd : fds[1];
    }

    const pid_t pid = process_start(&piped, err);
    close(fds[1]);
    const bool in_time = pid > 0 && collect(pid, fds[0], clock_ms() + timeout_ms, output, &status);
    close(fds[0]);
    if (pid < 0)
        return -1;
    if (!in_time) {
        /* A process stuck in a GPU driver may never die, so it is not waited for. */
        process_kill(pid);
        if (output->size >= OUTPUT_BYTES_MAX)
            return FAIL(err, "%s printed more than the limit of 80 MiB", spec->argv[0]);
        return FAIL(err, "%s did not end within %s", spec->argv[0], text_span(timeout_ms).text);
    }
    if (status != 0)
        return FAIL(err, "%s %s%s%.1000s", spec->argv[0], process_describe(status).text,
                    output->size ? ": " : "", buffer_text(output));
    return 0;
}
