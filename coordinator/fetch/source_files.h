/* Gets the entry files of records into the database. Each is committed as it comes, so a later call
 * asks only for the rest. */
#pragma once

#include "coordinator/catalog/catalog.h"
#include "coordinator/fetch/api.h"

struct missing_source {
    const char *record, *name, *reason;
};

/* The catalog owns what it points to. */
struct source_files {
    int64_t fetched, stored_before, records_without_source;
    LIST(struct missing_source) unavailable;
    int64_t deferred;                   /* Not asked for, since the API serves nothing for now. */
    const char *stopped;                /* Why it does not, or NULL. */
    LIST(const struct record *) firsts; /* One record for each file, stored or not. */
};

extern const struct field source_files_fields[];

/* Shows its progress on a terminal. Fails only when the database does. */
MUST_CHECK int source_files_fetch(struct catalog *catalog, struct api *api,
                                  const struct records *records, struct source_files *files,
                                  struct error *err);
