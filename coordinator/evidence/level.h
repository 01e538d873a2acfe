/* From a record's reruns to its level. */
#pragma once

#include "coordinator/evidence/verdict.h"

/* Stored with every change of a level. Raise it when level_derive() changes its answers. */
enum {
    LEVEL_RULES_VERSION = 2
};

enum level {
    LEVEL_REPORTED,
    LEVEL_REPRODUCIBLE,
    LEVEL_VERIFIED,
    LEVEL_REPLICATED
};

extern const char *const level_names[];

/* Who made a rerun. */
struct witness {
    int64_t worker; /* 0 for nobody. */
    struct digest host;
    struct digest device;
    struct digest fleet; /* Names the salt of the two; empty where all have the same. */
    struct digest boot;  /* Of the host's kernel; empty if the worker tells none. */
    int64_t owner;       /* Of the worker, or 0. */
};

struct evidence {
    enum verdict verdict;
    bool valid;          /* It has not lapsed; docs/reference/evidence.md lists the causes. */
    bool retried;        /* An operator has told its campaign to go on after it. */
    bool other_software; /* It ran under other library versions than the record's. */
    bool refused;        /* Landlock refused its code something, so it may have run otherwise. */
    int64_t campaign;
    struct witness witness;

    /* These three follow from facts that may change later; see doubt.h. */
    bool unproven; /* Its device is. */
    bool doubted;  /* Its device is, or it failed on a worker that is. */
    bool problem_doubted;

    bool outdated; /* It lapsed or decided nothing, and `sync` has given a new try since. */

    /* Only doubts and inquiries need the rest. */
    struct digest problem_key;
    enum run_status status;
    int64_t id;
    int64_t attempt;
    int64_t package;
    double measured_ns;
    double band;
};

struct history {
    bool reproducible; /* Source and raw evidence are available. */
    LIST(struct evidence) reruns;
};

struct standing {
    enum level level;
    bool disputed;
    int independent; /* Confirming workers: 0 below verified, then 1, then 2 for two or more. */
    int confirming;  /* Devices; under the first rules, reruns. */
    int refuting;
    int vetoes; /* Reruns. */
};

/* Why a valid rerun does not count, though its verdict would. Each may pass, except the software
 * and a refusal. */
enum set_aside {
    ASIDE_DOUBTED,
    ASIDE_OTHER_SOFTWARE,
    ASIDE_OUTWEIGHED, /* By the other reruns of its device. */
    ASIDE_SANDBOX_REFUSAL,
    ASIDE_UNPROVEN,
    ASIDE_NONE
};

extern const char *const set_aside_names[];

bool witness_equal(const struct witness *a, const struct witness *b);
bool witness_share_host(const struct witness *a, const struct witness *b);
bool witness_share_owner(const struct witness *a, const struct witness *b);
bool witness_independent(const struct witness *a, const struct witness *b);

/* From the specs of a run and of its implementation, which may be NULL: source and raw evidence are
 * both available. */
bool level_is_reproducible(const json_t *run, const json_t *implementation);

/* These three take one of the history's own reruns. The last says whether it is a match of a device
 * that confirms. */
enum set_aside level_set_aside(const struct history *history, const struct evidence *rerun);
enum weight level_weight(const struct history *history, const struct evidence *rerun);
bool level_confirms(const struct history *history, const struct evidence *rerun);

/* Whether it brought bad news of any kind after a refusal, which may have been the cause. */
bool level_is_excused(const struct evidence *rerun);

/* The gravest weight among the reruns of proven devices that are set aside for a refusal. */
enum weight level_excused_weight(const struct history *history);

/* Whether a refutation counts against a match that had a refusal, and so may be of other code. */
bool level_contradicts_refused(const struct history *history);

/* The counts of one device's reruns. It confirms if its level is verified. */
struct standing level_vote(const struct history *history, const struct digest *device);

/* Does not depend on the order of the reruns. */
struct standing level_derive(const struct history *history);

/* For auditing an export that names them: each valid rerun has a vote. */
struct standing level_derive_by_first_rules(const struct history *history);

/* Whether no further rerun could verify it. */
bool level_is_ruled_out(const struct standing *standing);

/* How many more confirming votes would verify it; 0 when it is verified, or ruled out. */
int level_matches_wanted(const struct standing *standing);
