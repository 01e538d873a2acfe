/* Adding the packages of one folder, or one solution of a checkout. */
#pragma once

#include "coordinator/sources/task_history.h"

/* The caller sets the first three, and frees it either way. */
struct addition {
    struct catalog *catalog;
    const char *actor;
    const char *statement; /* Of a vouch, or NULL. */

    struct package_folder folder; /* A checkout's submission has no problem of its own. */
    const char *path;
    struct offer given; /* The folder's problem, without a solution. */
    char *checkout;     /* Of reference-kernels, in which the task lies, or NULL. */
    struct task_history history;
    json_t *packages; /* What was stored, each with its records as `bound` and `unbound`. */
};

/* Needs no database. `solution` may be NULL, except for a checkout. */
MUST_CHECK int addition_read(struct addition *addition, const char *path, const char *solution,
                             struct error *err);

/* Stores the package for this record, or with NULL all of them for the records that have their
 * digests. Fails when a package is refused, and the caller then rolls back. */
MUST_CHECK int addition_store(struct addition *addition, struct record *record, struct error *err);

void addition_free(struct addition *addition);
