/* Whether the spare cores and the memory have room for one more build. */
#pragma once

#include <sched.h>

#include "common/service/loop.h"

/* Empty when zeroed. */
struct headroom {
    int64_t look_ms; /* Before then, the last build has not shown what it takes. */
};

/* Looks at /proc and /sys under `root`, which is "" for the machine's own. `builds` are running.
 * After a no, it has the loop woken to ask again. */
bool headroom_allows_build(struct headroom *headroom, const char *root, const cpu_set_t *spare,
                           size_t builds, int64_t now_ms, struct loop *loop);
