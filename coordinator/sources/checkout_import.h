/* Adding a checkout: the records of its source, and what becomes of each. A package is stored only
 * if it binds to one of them, and one that is stored already stays as it is. */
#pragma once

#include "coordinator/binding/binding.h"
#include "coordinator/sources/package_upload.h"

struct checkout_entry {
    struct record record;
    bool bound;
    enum unbound cause;
    const char *reason;
};

/* The catalog owns the texts. */
struct checkout_import {
    struct catalog *catalog;
    const char *root;
    const char *actor;
    LIST(struct checkout_entry) entries; /* By date. */
    json_t *packages;                    /* For each that binds, 1 if it is new. */
    json_t *report;
};

/* Some of an import's entries. The caller frees the list. */
struct checkout_group {
    struct checkout_entry **items;
    size_t count;
};

/* Lists the source's records that passed on hardware which workers have, each still unbound for
 * this cause and reason. The caller sets catalog, root and actor, and frees the import either way.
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

/* Completes the report, whose fields docs/reference/sources.md lists. */
void checkout_import_finish(struct checkout_import *checkout);
