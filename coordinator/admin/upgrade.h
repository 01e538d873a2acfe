/* Brings a database up to this release: its schema, and then the work that it holds.
 *
 * Where a new edition of a source's file has replaced a record's profile, the record's further jobs
 * get the new one. Its reruns stay as they were judged, and lapse only if their profile was wrong.
 */
#pragma once

#include "common/rerun/rerun.h"
#include "coordinator/store/store.h"

struct upgrade {
    int migrations; /* How many were applied. */
    int64_t lapsed; /* The records that have reruns under a wrong profile, if any was applied. */
    int64_t unsandboxed; /* The reruns that ran without a sandbox, and so have lapsed. */
    int64_t slowed;      /* Those that timed a slowed device, and so were voided. */
    int64_t changed;     /* The records whose level or dispute is another under today's rules. */
};

/* It changes all or nothing. With anything to do, it fails while a coordinator leads. */
MUST_CHECK int upgrade_database(struct store *store, struct upgrade *upgrade, struct error *err);

/* Whether a rerun that the first rules judged is one for SQL_UPGRADE_SLOWED_VOID. */
bool upgrade_was_disturbed(const struct rerun *rerun);
