/* Looking at the database again and again, through its outages, until the end or Ctrl-C. */
#pragma once

#include "common/terminal/live.h"
#include "coordinator/cli/cli.h"

/* The pause after a look is this many times what the look took, so that the database works for a
 * watcher about a twentieth of the time. */
enum {
    FOLLOW_REST_FACTOR = 20
};

struct follower {
    /* Returns 1 to go on, 0 at the end, or -1. It is tried again on a new connection, unless the
     * error is ERROR_NOT_FOUND. */
    int (*look)(void *context, struct store *store, struct error *err);
    void *context;
    const char *farewell; /* Printed on Ctrl-C, which then ends the process as usual. */
    struct live live;     /* For the look to draw on. */
    int64_t unpaced_ms;   /* Time that the look spent on work which it paces itself. */
};

/* *store may be replaced. */
MUST_CHECK int follow(const struct arguments *arguments, struct store **store,
                      struct follower *follower, struct error *err);
