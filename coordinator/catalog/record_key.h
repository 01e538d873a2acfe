/* All that planning reads of a record and of one of its candidates, but for their code. Records
 * with equal keys share a plan, and the functions that make it are given nothing else: the catalog
 * only turns digests into what they name. */
#pragma once

#include "coordinator/binding/binding.h"
#include "coordinator/catalog/catalog.h"

/* Each part has members of one type, so that a new member is part of the comparison by itself. */
struct record_key {
    struct {
        const char *status;
        const char *withdrawn;
        const char *operation;
        const char *date;
        const char *operation_digest;
        const char *workload_digest;
        const char *protocol_digest;
        const char *environment_digest;
        /* The rest are NULL without a package. */
        const char *problem;
        const char *uuid_start;
        const char *dated_problem;
        const char *dated_commit;
    } texts;
    struct {
        bool is_rerun;
        bool has_claim;
        bool event_timed;
        bool edited;
        bool vouched;
        bool other_task;
        bool any_libraries; /* The campaign's. */
    } flags;
    const struct traits *traits; /* The catalog has one copy of equal ones. */
};

/* The package may be NULL. */
struct record_key record_key_of(const struct record *record, const struct candidate *package);

/* What the memo has for the key; see memo_at(). */
void *record_key_memo(const struct record_key *key, struct memo *memo, size_t value_bytes);

/* What follows from a key. */
struct record_facts {
    bool passed; /* At its source, and not withdrawn since. */
    const json_t *environment;
    struct protocol_match match;
    struct error no_profile;       /* Why the match has none. */
    const struct problem *problem; /* NULL without a package; the bound comes with it. */
    struct bound bound;            /* Its first step. The catalog owns its cases. */
};

/* These two fail only when the database does. */
MUST_CHECK int record_key_read(struct catalog *catalog, const struct record_key *key,
                               struct record_facts *facts, struct error *err);

/* Both steps of binding. */
MUST_CHECK int record_bind(struct catalog *catalog, const struct record *record,
                           const struct candidate *package, struct bound *bound, struct error *err);

/* The package that the record's jobs have taken so far, if it has another problem than this; else
 * NULL. */
MUST_CHECK int record_find_rival(struct catalog *catalog, const struct record *record,
                                 const char *problem, const struct candidate **rival,
                                 struct error *err);
