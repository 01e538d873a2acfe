/* Adding the packages of one folder, or one solution of a checkout. */
#pragma once

#include "coordinator/sources/task_history.h"

/* A record that a package was held against. */
struct tried_record {
    const char *digest;
    const char *name;
    const char *outcome;              /* Its binding, or why it has none. */
    const struct candidate *replaced; /* See record_find_rival(). */
};

struct tried_records {
    struct tried_record *items;
    size_t count;
};

struct added_package {
    struct candidate candidate;
    const char *problem_name;
    bool is_new;
    const char *removal;     /* See package_upload_find_removal(). */
    const char *task;        /* Its folder, if it came from a checkout's lists. */
    const char *task_commit; /* If it came from the checkout's history. */
    struct tried_records bound;
    struct tried_records unbound;
};

/* The caller sets the first three, and frees it either way. */
struct package_import {
    struct catalog *catalog;
    const char *actor;
    const char *statement; /* Of a vouch, or NULL. */

    struct package_folder folder; /* A checkout's submission has no problem of its own. */
    const char *path;
    struct package_upload given; /* The folder's problem, without a solution. */
    char *checkout;              /* Of reference-kernels, in which the task lies, or NULL. */
    struct task_history history;
    LIST(struct added_package *) packages; /* The catalog owns them. */
};

/* Needs no database. `solution` may be NULL, except for a checkout. */
MUST_CHECK int package_import_read(struct package_import *import, const char *path,
                                   const char *solution, struct error *err);

/* Stores the package for this record, or with NULL all of them for the records that have their
 * digests. Fails when a package is refused, and the caller then rolls back. */
MUST_CHECK int package_import_store(struct package_import *import, struct record *record,
                                    struct error *err);

void package_import_free(struct package_import *import);
