/* Answers the system calls for which neither Landlock nor a filter can tell the sandbox's own from
 * the machine's: those that name a process, change a file's attributes, or move a file. It
 * also notes what the program lacks for want of namespaces.
 *
 * A caller can change its memory after we have read it. So a call that names a file is either made
 * here, on what we have read, or left to Landlock. */
#pragma once

#include <seccomp.h>

#include "common/base/text.h"
#include "worker/sandbox/warden/warden.h"

struct broker {
    int fd; /* The filter's; -1 where there is none. */
    const struct strings *writable;
    enum warden_lack lack; /* The last one. */
};

struct brokered_request;

struct brokered_call {
    int number;
    int (*answer)(const struct brokered_request *request);
    const char *arguments;    /* A letter for each, which broker.c explains. */
    struct scmp_arg_cmp when; /* Always, if zeroed. */
};

extern const struct brokered_call brokered_calls[]; /* Ends with a zeroed one. */

void broker_serve(struct broker *broker); /* Answers one call, if one waits. */
