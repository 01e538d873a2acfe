/* Answers the system calls for which neither Landlock nor a filter can tell the sandbox's own from
 * the machine's: those that name a process, change a file's attributes, or move a file.
 *
 * It also notes what the program is refused for want of namespaces. Landlock tells nobody of a
 * refusal, so the calls that it may refuse pass through here first. So do those that look for a
 * file, which must not find what bubblewrap would hide.
 *
 * A caller can change its memory after we have read it. So a call that names a file is either made
 * here, on what we have read, or left to Landlock. */
#pragma once

#include <seccomp.h>

#include "worker/sandbox/warden/landlock.h"
#include "worker/sandbox/warden/warden.h"

struct broker {
    const struct grants *grants;
    struct warden_report *report;
    int fd;         /* The filter's; -1 where there is none. */
    pid_t program;  /* The sandbox's first. */
    uint64_t calls; /* Since the samples began. */
    uint64_t calls_before_reading;

    pid_t witness; /* 0 where there is no filter; see witness.h. */
    int witness_fd;
    uint64_t first_id; /* Linux's number for the first call. */
    uint64_t numbered; /* How many it had numbered by the newest that we saw. */
    uint64_t answered;
};

struct brokered_request;

/* Rows with one number differ only in `when`. */
struct brokered_call {
    int number;
    int cause; /* Of a refusal. */
    int (*answer)(const struct brokered_request *request);
    const char *arguments;    /* A letter for each, as in caller.h; or what is refused. */
    struct scmp_arg_cmp when; /* Always, if zeroed. */
};

extern const struct brokered_call brokered_calls[]; /* Ends with a zeroed one. */

pid_t broker_serve(
    struct broker *broker); /* Answers one call. Returns whose, or 0 if none waits. */
