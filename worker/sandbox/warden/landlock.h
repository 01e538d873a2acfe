/* The files that a confined program may open. Only Landlock's first version is used, that of Linux
 * 5.13, so that every host behaves alike; the filter and the broker supply what it lacks. */
#pragma once

#include <sys/types.h>

#include "common/base/text.h"

struct grants {
    struct strings read;
    struct strings write;
    struct strings devices;
    struct strings links; /* On the way to the others. */
};

/* Returns a ruleset's descriptor. It leaves further descriptors open, for as long as we live. */
MUST_CHECK int landlock_make_rules(const struct grants *grants, struct error *err);

/* Confines this process to the rules and its own folder in /proc. Returns a descriptor that someone
 * must keep open for the latter, or -1 with errno set. */
MUST_CHECK int landlock_enter(int rules_fd);

/* Those after USE_READ change something. */
enum landlock_use {
    USE_FIND,      /* Only to learn that it is there, which Landlock never refuses. */
    USE_FIND_LINK, /* The same; a link is not followed. */
    USE_READ,      /* Also to run it. */
    USE_WRITE,
    USE_CREATE, /* To write it, and make it if it is missing. */
    USE_MAKE,   /* Only if it is missing. */
    USE_CHANGE  /* Its name or its attributes; a link is not followed. */
};

enum landlock_outcome {
    OUTCOME_ALIKE,
    OUTCOME_READ_ONLY, /* Both refuse it, but with other errors. */
    OUTCOME_HIDDEN,    /* Inside bubblewrap it, or its folder, is not there. */
    OUTCOME_UNLIKE
};

/* What these rules, as `program` entered them, make of the use of an absolute path, compared with
 * bubblewrap. Nothing is permitted by this answer. */
enum landlock_outcome landlock_compare(const struct grants *grants, pid_t program, const char *path,
                                       enum landlock_use use);
