/* Copies an export's facts, envelopes and packages from the database into a folder. */
#pragma once

#include "coordinator/catalog/catalog.h"

struct gather_request {
    const char *campaign;     /* Or NULL. */
    struct strings records;   /* Digests, when there is no campaign. */
    const char *evidence_url; /* Or NULL. */
    bool all;                 /* In place of the first two. */
    bool with_names;
    bool with_source;
    int64_t bundle_kib;
    json_t *stored_levels; /* An object, which gets the database's level for each record. */
};

/* All of it is read from one snapshot. */
MUST_CHECK int gather_export(struct catalog *catalog, const struct gather_request *request,
                             const char *folder, struct error *err);
