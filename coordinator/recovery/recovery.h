/* Brings the evidence of exports and of workers' spools back into the database that it came from.
 * It only ever adds, so it can be repeated, and what is older than the database changes nothing. */
#pragma once

#include "coordinator/audit/audit.h"
#include "coordinator/catalog/catalog.h"

struct recovered {
    int64_t reruns, voids, doubts, pairings;
    int64_t revoked_workers, gone_workers;
};

/* Zeroed but for the first three, which are borrowed, and the fleet. */
struct recovery {
    struct catalog *catalog;
    const char *actor;
    bool workers_are_gone; /* Keys that the database lacks are stored as retired workers'. */
    struct digest fleet;
    struct recovered counts;

    /* For the export at hand. */
    struct audit audit;
    struct memo workers;  /* Their ids, by the export's names. */
    struct memo reruns;   /* A `struct recovered_rerun`, by the export's id. */
    struct memo packages; /* By id: whether the export counts a rerun of it. */
};

struct recovered_rerun {
    int64_t id;
    int64_t package;
    bool added; /* The database lacked it. */
};

/* Each path is an export, a copy of a spool, or a file of one. It runs in the caller's transaction,
 * in which no coordinator may lead. The leader derives the levels. */
MUST_CHECK int recovery_run(struct recovery *recovery, const struct strings *paths,
                            struct error *err);
