/* Whether a record that has reruns is worth another. One campaign gives a record up after a failure
 * or a few reruns, and the next starts afresh. A standing campaign holds all earlier reruns against
 * the record, until its package, its profile or the fleet's software changes. No I/O. */
#pragma once

#include "coordinator/campaign/plan.h"
#include "coordinator/campaign/waiting.h"
#include "coordinator/evidence/next_step.h"

/* Zeroed but for the first three. */
struct revisitor {
    int64_t campaign;
    enum level target;
    struct online_slots slots;
    struct memo fitting; /* By need. */
    struct arena arena;
};

/* What a rerun's evidence does not tell. */
struct rerun_conditions {
    const char *profile;
    const char *environment;
    const json_t *python; /* Or NULL. */
};

struct revisit {
    enum next_step step;
    bool new_software; /* Failures that are not outdated no longer stop the campaign either. */
};

void revisitor_free(struct revisitor *revisitor);

/* The plan is runnable, and `conditions` has an item for each rerun. It marks the reruns that are
 * outdated now, and leaves the rest of the history fit only for freeing. */
struct revisit revisit_record(struct revisitor *revisitor, const struct plan *plan,
                              struct history *history, const struct rerun_conditions *conditions);
