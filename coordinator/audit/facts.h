/* An export's facts, export.json: what its operator states. docs/reference/audit.md has the form.
 */
#pragma once

#include "common/base/arena.h"
#include "coordinator/evidence/doubt.h"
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
    const char *reason;    /* Or NULL. */
    const char *stored_at; /* Only where the time that it signs cannot be right. */
    json_t *messages;      /* Or NULL. */
    enum lapse lapse;
    struct listed_act set_aside;
    bool other_software;
};

struct listed_record {
    const char *digest;
    const char *withdrawn; /* At its source: "retracted", "superseded" or NULL. */
    LIST(struct listed_vouch) vouches;
    LIST(struct listed_rerun) reruns;
};

struct stated_device {
    const char *hash;
    enum trust trust;
    const json_t *reruns; /* The ids of those that prove it. */
};

struct stated_doubt {
    int64_t id;
    enum doubt_kind kind;
    enum doubt_cause cause;
    const char *subject;  /* A device's hash, a `worker` of keys.json, or a problem_key(). */
    const char *solution; /* Or NULL. */
    const char *reason;
    const json_t *reruns;
    bool lifted;
    struct listed_act lift;
};

struct facts {
    int64_t version;
    int64_t rules;
    int64_t edition;          /* Of the table of sources. */
    const char *as_of;        /* When the database last learnt something, or NULL. */
    const char *fleet;        /* Names that database, or is NULL. */
    const char *evidence_url; /* Where the folder is to be served, or NULL. */
    int64_t bundle_kib;
    bool with_source;
    json_t *added_device_names; /* Lists, by product. */
    LIST(struct listed_record) records;
    LIST(struct listed_record) grounds; /* Others, with the reruns that a proof or a doubt names. */
    LIST(struct stated_device) devices;
    LIST(struct stated_doubt) doubts;
};

/* The arena owns all that the facts point to. */
MUST_CHECK int facts_read(const char *folder, struct arena *arena, struct facts *facts,
                          struct error *err);
