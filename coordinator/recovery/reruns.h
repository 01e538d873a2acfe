/* Stores a signed rerun that the database has lost, with an attempt for it and that attempt's cost.
 */
#pragma once

#include "coordinator/campaign/plan.h"
#include "coordinator/evidence/result.h"
#include "coordinator/recovery/recovery.h"

/* The caller sets the first five, and `lost_rerun_look()` the next. */
struct lost_rerun {
    const struct signed_rerun *sealed; /* Its envelope is needed only to store it. */
    const struct public_key *key;
    int64_t worker;
    const char *campaign; /* With NULL, the newest that has its record. */
    bool spooled;

    /* What the database has of it; 0 for what it lacks. */
    struct stored_parts {
        int64_t attempt, rerun, package;
        bool has_record;
        bool has_order;      /* The attempt was never lost. */
        bool was_refused;    /* The leader has refused that attempt's result. */
        bool removed_before; /* The package was removed before its export or its run. */
    } stored;

    /* From `lost_rerun_plan()`: what a job for its record with its package needs. */
    struct plan plan;
    double claimed_ns;
    double published_error;
    const struct profile *profile; /* The one that it ran, if its record has ever had that. */
    enum profile_standing standing;
};

MUST_CHECK int lost_rerun_look(struct recovery *recovery, struct lost_rerun *lost,
                               struct error *err);

/* Names what the database lacks for it. `originals` is a file that has its record, or NULL. */
MUST_CHECK int lost_rerun_check(const struct recovery *recovery, const struct lost_rerun *lost,
                                const char *originals, struct error *err);
MUST_CHECK int lost_rerun_plan(struct recovery *recovery, struct lost_rerun *lost,
                               bool any_libraries, struct error *err);

/* Afterwards only `stored` is valid. */
MUST_CHECK int lost_rerun_store(struct recovery *recovery, struct lost_rerun *lost,
                                const struct judgement *judgement, bool other_software,
                                struct error *err);
