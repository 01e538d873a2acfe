/* A compiler or a trial: a child with a small environment, followed without waiting for it. */
#pragma once

#include <sched.h>
#include <sys/types.h>

#include "common/base/text.h"
#include "common/service/loop.h"
#include "worker/sandbox/confinement.h"
#include "worker/sandbox/transcript.h"

enum {
    CHILD_HUNG_MS = 10000 /* After its killing. */
};

struct child_spec {
    const char *const *argv;
    const char *folder; /* Its working folder, HOME and TMPDIR; bubblewrap has its own. */
    const struct slot_info *device; /* The one that it may open; NULL hides them all. */
    bool has_events;                /* Gives it a pipe as PROCESS_EXTRA_FD. */
    struct transcript *log;  /* Or NULL. Also receives what it prints; must outlive the child. */
    const char *search_path; /* Its PATH; NULL for ours. */
    const char *toolkit;     /* Its CUDA_HOME; NULL for ours. */
    const struct confinement *confinement; /* NULL only where no package code is involved. */
    bool is_held;                          /* Its standard input waits for child_release(). */
    int threads;                           /* For OMP_NUM_THREADS, unless 0. */
    const cpu_set_t *cores;                /* NULL for ours. */
};

struct child {
    pid_t pid;         /* 0 once it has ended. */
    bool is_over;      /* None of its processes is left, though its sandbox may still be closing. */
    int64_t killed_ms; /* Or 0. */
    char *folder;
    char *refusal; /* Says how our sandbox may have changed what its code did; or NULL. */
    int wait_status;
    enum limit passed; /* The one for which it was killed, or LIMIT_NONE. */
    bool warden_lost;  /* The sandbox failed, so the status is not the program's. */
    bool warden_blind;
    int output_fd;
    int event_fd;
    int warden_fd;
    int release_fd;
    char *cgroup;
    struct limits limits;
    int64_t printed_bytes;
    struct transcript *log;
    struct transcript output; /* What this child printed. */
    struct buffer events;     /* Read and not yet consumed; the caller keeps it short. */
};

struct child *child_start(const struct child_spec *spec, struct error *err);

/* Reads a bounded amount. True once the child has ended and all that it wrote has been read; of a
 * confined one, no process is then left. */
bool child_advance(struct child *child, struct loop *loop);

/* Writes a few words to a held child's input, and ends that. */
void child_release(struct child *child, const char *words);

/* Kills the child and what it started; child_advance() tells when it is gone. */
void child_kill(struct child *child);
bool child_is_hung(const struct child *child);

/* Accepts NULL. A child that has not ended is killed, and never reaped. */
void child_destroy(struct child *child);

/* How it ended, as in "exited with status 1". The caller frees it. */
char *child_describe(const struct child *child);

/* Whether our sandbox may be why an ended child's code failed. Only then is that put in front
 * of `why`, which says how it failed. */
bool child_is_excused(const struct child *child, struct error *why);

/* Waits for the child, and fails unless it exits with 0 in time. It chooses the folder itself.
 * `events` may be NULL. */
MUST_CHECK int child_run(struct child_spec spec, int64_t timeout_ms, struct buffer *events,
                         struct error *err);
