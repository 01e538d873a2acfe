/* What a coordinator has done since its start, for its metrics. Only committed turns count. */
#pragma once

#include "coordinator/schedule/turn.h"

struct leader_activity {
    int64_t turns;
    int64_t leases;
    int64_t endings[ENDING_COUNT];
    int64_t results_accepted;
    int64_t results_refused;
    int64_t disputes;
    int64_t database_errors;
    int64_t connections_refused;
    int64_t moved_ms;   /* When a job last moved, or none could. */
    int64_t stalled_ms; /* How long jobs that a slot fits have been queued with nothing moving. */
};

/* `progressed` says that an attempt has done so since the last turn. */
void activity_count(struct leader_activity *activity, const struct turn *turn,
                    const struct fleet *fleet, bool progressed);
