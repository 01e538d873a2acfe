/* An export's facts, export.json: what its operator states. docs/reference/audit.md has the form.
 */
#pragma once

#include "common/base/arena.h"
#include "coordinator/evidence/level.h"
#include "coordinator/store/states.h"

/* Who did something, when and why; each may be NULL. */
struct listed_act {
    const char *by;
    const char *at;
    const char *reason;
};

struct listed_vouch {
    const char *solution;
    struct listed_act act;
};

struct listed_rerun {
    int64_t id;
    const char *campaign;
    const char *envelope; /* Its digest. */
    const char *signing_key;
    enum verdict verdict;
    const char *reason; /* Or NULL. */
    json_t *messages;   /* Or NULL. */
    enum lapse lapse;
    struct listed_act set_aside;
};

struct listed_record {
    const char *digest;
    LIST(struct listed_vouch) vouches;
    LIST(struct listed_rerun) reruns;
};

struct facts {
    int64_t version;
    int64_t edition; /* Of the table of sources. */
    int64_t bundle_kib;
    bool with_source;
    json_t *added_device_names; /* Lists, by product. */
    LIST(struct listed_record) records;
};

/* The arena owns all that the facts point to. */
MUST_CHECK int facts_read(const char *folder, struct arena *arena, struct facts *facts,
                          struct error *err);
