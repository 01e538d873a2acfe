/* Whether a record that has reruns is worth another. One campaign gives a record up after a failure
 * or a few reruns, and the next starts afresh. A standing campaign holds all earlier reruns against
 * the record, until its package, its profile or the fleet's software changes. A rerun for
 * the sake of a new environment runs only in that one. No I/O. */
#pragma once

#include "coordinator/campaign/plan.h"
#include "coordinator/campaign/waiting.h"
#include "coordinator/evidence/next_step.h"

/* Zeroed but for the first three. */
struct revisitor {
    int64_t campaign;
    enum level target;
    struct online_slots slots; /* The recent ones. */
    struct memo fitting;       /* By need. */
    struct arena arena;
};

/* What a rerun's evidence does not tell. */
struct rerun_conditions {
    const char *profile;
    const char *environment;
    const json_t *python; /* Or NULL. */
};

/* What has been paid for a record. */
struct record_past {
    struct history history;
    struct rerun_conditions *conditions; /* For each rerun. */
    struct strings abandoned_in; /* Keys of environments. This and the next are of the plan. */
    bool abandoned;              /* With no rerun since. */
};

struct revisit {
    const char *outcome; /* NULL for another rerun. */
    const char *only_in; /* Or NULL. The revisitor owns it. */
};

void revisitor_free(struct revisitor *revisitor);

/* Whether a slot that is online fits the need, and has the environment with this key. */
bool revisit_has_online(struct revisitor *revisitor, const struct need *need, const char *key);

/* The plan is runnable. It marks the reruns that are outdated now, and leaves the rest of the
 * history fit only for freeing. */
struct revisit revisit_record(struct revisitor *revisitor, const struct plan *plan,
                              struct record_past *past);
