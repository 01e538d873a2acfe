/* Tells a worker that has restarted from its twin: a second live process with the same keys, as
 * from a copy of its folder. The process that is present keeps its place. */
#pragma once

#include "coordinator/daemon/inbox.h"
#include "coordinator/daemon/peers.h"

enum twin_finding {
    TWIN_NONE,    /* The message is the worker's own, or that of its successor. */
    TWIN_DROPPED, /* It is not, or not known to be; it has had what answer it gets. */
    TWIN_TO_STORE /* The same, and the database is due to hear of the twin. */
};

enum twin_finding twins_screen(struct peers *peers, const struct fleet_worker *worker,
                               const struct arrival *arrival, int64_t now_ms);

bool twins_seen_lately(struct peers *peers, const struct fleet_worker *worker, int64_t now_ms);
