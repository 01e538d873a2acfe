#include "worker/sandbox/warden/witness.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/clock.h"

enum {
    PATIENCE_MS = 2000
};

pid_t witness_start(int socket_fd)
{
    const pid_t pid = (pid_t)syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0L, 0L, 0L, 0L);
    char byte;

    if (pid != 0)
        return pid;
    /* It shares neither the signals of the program's group nor its pipes. */
    if (setsid() >= 0 && dup2(socket_fd, STDIN_FILENO) >= 0 &&
        syscall(SYS_close_range, STDOUT_FILENO, ~0U, 0) == 0 && read(STDIN_FILENO, &byte, 1) == 0)
        (void)syscall(SYS_kill, 0, 0);
    _exit(0);
}

void witness_hear(struct broker *broker)
{
    const int64_t deadline_ms = clock_ms() + PATIENCE_MS;
    bool is_heard = false;

    close(broker->witness_fd);
    /* Before Linux 5.19 the newest call comes first, so older ones may still wait. */
    for (int64_t left_ms; broker->fd >= 0 && (left_ms = deadline_ms - clock_ms()) > 0;) {
        if (poll(&(struct pollfd){broker->fd, POLLIN}, 1, is_heard ? 0 : (int)left_ms) == 0)
            break;
        is_heard |= broker_serve(broker) == broker->witness;
    }
    if (broker->numbered > broker->answered && !*broker->report->lack)
        TEXT_COPY(broker->report->lack, "an answer that no signal cuts short");
}
