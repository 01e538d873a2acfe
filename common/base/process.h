/* Child processes. No shell is ever involved. */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <sys/types.h>

#include "common/base/buffer.h"
#include "common/base/text.h"

enum {
    PROCESS_EXTRA_FD = 3
};

/* A descriptor left at 0 gives the child /dev/null, or for extra_fds nothing. */
struct process_spec {
    const char *const *argv;
    const char *const *environment; /* NULL inherits ours. */
    const char *folder;
    int input_fd;
    int output_fd;
    int error_fd;
    int extra_fds[2]; /* The child sees them from PROCESS_EXTRA_FD on. */
    int cgroup_fd;    /* When not 0, the cgroup.procs of the cgroup that it starts in. */
    uid_t uid;        /* When not 0, the child runs as this user and group. */
    gid_t gid;
    const cpu_set_t *cores;            /* NULL inherits ours. */
    int (*before_exec)(void *context); /* Or NULL. Runs in the child, and fails with errno. */
    void *context;
    bool outlives_us;         /* Otherwise it is killed when we die. */
    bool answers_on_extra_fd; /* process_run() collects PROCESS_EXTRA_FD, and not the output. */
};

/* Starts the child as the leader of a process group of its own, and returns its id. */
MUST_CHECK pid_t process_start(const struct process_spec *spec, struct error *err);

/* Runs the child to its end and appends what it printed to output; standard error goes there
 * too, unless spec names a descriptor for it. Fails unless it exits with 0 in time. */
MUST_CHECK int process_run(const struct process_spec *spec, int64_t timeout_ms,
                           struct buffer *output, struct error *err);

/* Without waiting: if the child has ended, kills the rest of its group and reaps it. */
bool process_ended(pid_t pid, int *wait_status);

/* Kills the child's whole group. The child must not have been reaped. */
void process_kill(pid_t pid);

struct label process_describe(int wait_status); /* "exited with status 1" */
