/* Adding a checkout: the records of its source, and what becomes of each. A package is stored only
 * if it binds to one of them, and one that is stored already stays as it is. */
#pragma once

#include "coordinator/binding/binding.h"
#include "coordinator/sources/package_upload.h"

struct bulk_entry {
    struct record record;
    bool bound;
    enum unbound cause;
    const char *reason;
};

/* The catalog owns the texts. */
struct bulk {
    struct catalog *catalog;
    const char *root;
    const char *actor;
    LIST(struct bulk_entry) entries; /* By date. */
    json_t *packages;                /* For each that binds, 1 if it is new. */
    json_t *report;
};

/* Some of a bulk's entries. The caller frees the list. */
struct bulk_group {
    struct bulk_entry **items;
    size_t count;
};

/* Lists the source's records that passed on hardware which workers have, each still unbound for
 * this cause and reason. The caller sets catalog, root and actor, and frees the bulk either way. */
MUST_CHECK int bulk_start(struct bulk *bulk, const char *source, enum unbound cause,
                          const char *reason, struct error *err);
void bulk_free(struct bulk *bulk);

/* Holds the offer against the group, and stores it if it binds. The catalog must hold its parts.
 * Fails only when the database does. */
MUST_CHECK int bulk_offer(struct bulk *bulk, const struct offer *offer,
                          const struct bulk_group *group, struct error *err);

/* An entry that is bound stays so. */
void bulk_refuse(struct bulk *bulk, struct bulk_entry *entry, enum unbound cause,
                 const char *reason);
void bulk_skip_file(struct bulk *bulk, const char *path, const char *reason);

/* Completes the report, whose fields docs/sources.md lists. */
void bulk_finish(struct bulk *bulk);
