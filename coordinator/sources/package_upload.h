/* A package that has been read from the disk, on its way into the database. */
#pragma once

#include "coordinator/catalog/catalog.h"

struct package_upload {
    const struct problem *problem;
    const struct solution *solution;
    const char *solution_path; /* NULL for a fetched one. */
    bool edited;               /* See package_upload_is_edited(). */
    const char *other_task;    /* Ranges of dates for SQL, or NULL; see `struct candidate`. */
};

/* Whether a problem that was read from this folder is a task or one of FlashInfer-Bench's, and
 * differs from what its checkout has committed. */
bool package_upload_is_edited(const struct problem *problem, const char *folder);

/* The upload as one of a record's candidates, which the catalog owns. Its commits are the one
 * checked out and those that these records name, as far as they hold the solution. It is also
 * `edited` if one of those has another reference. */
struct candidate package_upload_candidate(struct catalog *catalog,
                                          const struct package_upload *upload,
                                          const struct records *records);

/* Stores it, and gives the candidate its id and all that is known of its `commits` and `edited`.
 * With `renew`, one that is stored already becomes the newest again. Returns 1 if it is new, else 0
 * or -1. */
MUST_CHECK int package_upload_store(struct catalog *catalog, const struct package_upload *upload,
                                    struct candidate *candidate, const char *actor, bool renew,
                                    struct error *err);

/* *removal says who removed these very files, and why; it is NULL unless they are still removed. */
MUST_CHECK int package_upload_find_removal(struct catalog *catalog,
                                           const struct candidate *candidate, const char **removal,
                                           struct error *err);
