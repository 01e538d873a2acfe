/* Brings an export's evidence back into the database that it came from. It only ever adds, so it
 * can be repeated, and an export that is older than the database changes nothing. */
#pragma once

#include "coordinator/audit/audit.h"
#include "coordinator/catalog/catalog.h"

struct recovered {
    int64_t reruns, voids, doubts;
    int64_t revoked_workers, gone_workers;
};

/* Zeroed but for the first three, which are borrowed. */
struct recovery {
    struct catalog *catalog;
    const char *actor;
    bool workers_are_gone; /* Keys that the database lacks are stored as retired workers'. */
    struct recovered counts;

    /* For the export at hand. */
    struct audit audit;
    struct digest fleet;
    struct memo workers;  /* Their ids, by the export's names. */
    struct memo reruns;   /* A `struct recovered_rerun`, by the export's id. */
    struct memo packages; /* By id: whether the export counts a rerun of it. */
};

struct recovered_rerun {
    int64_t id;
    int64_t package;
};

/* In the caller's transaction, in which no coordinator may lead. The leader derives the levels. */
MUST_CHECK int recovery_run(struct recovery *recovery, const char *folder, struct error *err);

/* For its parts. The first is from reruns.c, and the others from workers.c. */
MUST_CHECK int recovery_store_rerun(struct recovery *recovery, const struct finding *finding,
                                    struct error *err);
MUST_CHECK int recovery_find_workers(struct recovery *recovery, struct error *err);
int64_t *recovery_worker(struct recovery *recovery, const char *name);
