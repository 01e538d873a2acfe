/* Adding a checkout: the records of its source, and what becomes of each. A package is stored only
 * if it binds to one of them, and one that is stored already stays as it is. */
#pragma once

#include "coordinator/catalog/record_key.h"
#include "coordinator/sources/package_upload.h"

struct checkout_entry {
    struct record record;
    bool bound;
    enum unbound cause;
    const char *reason;
};

struct skipped_file {
    const char *path;
    const char *reason;
};

/* One more count, which a source may have of its own. */
struct checkout_remark {
    const char *key; /* In --json. */
    const char *words;
    int64_t count;
};

/* The catalog owns the texts. */
struct checkout_import {
    struct catalog *catalog;
    const char *root;
    const char *actor;
    const struct records *chosen;        /* If not NULL, only these records' code is added. */
    LIST(struct checkout_entry) entries; /* By date. */
    const char *source;
    int64_t left_out;     /* Its other records. */
    struct memo packages; /* Those that bind. */
    int64_t package_count;
    int64_t new_packages;
    int64_t other_problems; /* Records that had another, which a new package replaces. */
    LIST(struct skipped_file) skipped;
    struct checkout_remark remark;
};

/* Some of an import's entries. The caller frees the list. */
struct checkout_group {
    struct checkout_entry **items;
    size_t count;
};

/* Lists the source's records that passed on hardware which workers have, each still unbound for
 * this cause and reason. The caller sets the first four members, and frees the import either way.
 */
MUST_CHECK int checkout_import_start(struct checkout_import *checkout, const char *source,
                                     enum unbound cause, const char *reason, struct error *err);
void checkout_import_free(struct checkout_import *checkout);

/* Holds the upload against the group, and stores it if it binds. The catalog must hold its parts.
 * Fails only when the database does. */
MUST_CHECK int checkout_import_upload(struct checkout_import *checkout,
                                      const struct package_upload *upload,
                                      const struct checkout_group *group, struct error *err);

/* An entry that is bound stays so. */
void checkout_import_refuse(struct checkout_import *checkout, struct checkout_entry *entry,
                            enum unbound cause, const char *reason);
void checkout_import_skip_file(struct checkout_import *checkout, const char *path,
                               const char *reason);
