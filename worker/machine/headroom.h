/* Whether the spare cores and the memory have room for one more build. */
#pragma once

#include <sched.h>

#include "common/service/loop.h"

/* Empty when zeroed. */
struct headroom {
    int64_t read_ms;
    int64_t idle_ms; /* Of the spare cores together, since the machine started. */
};

/* Looks at /proc and /sys under `root`, which is "" for the machine's own. Beside other builds it
 * must watch the cores for a moment first, and has the loop woken to ask again. */
bool headroom_allows_build(struct headroom *headroom, const char *root, const cpu_set_t *spare,
                           size_t builds, int64_t now_ms, struct loop *loop);
