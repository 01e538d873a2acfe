/* From a record's reruns to its level, and to what a campaign does next about it. */
#pragma once

#include "coordinator/evidence/verdict.h"

/* Stored with every change of a level. Raise it when level_derive() changes its answers. */
enum {
    LEVEL_RULES_VERSION = 1
};

enum {
    CAMPAIGN_RERUNS_MAX = 4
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
};

struct evidence {
    enum verdict verdict;
    bool valid;   /* It has not lapsed; docs/reference/evidence.md lists the causes. */
    bool retried; /* An operator has told its campaign to go on after it. */
    int64_t campaign;
    struct witness witness;
};

struct history {
    bool reproducible; /* Source and raw evidence are available. */
    LIST(struct evidence) reruns;
};

struct standing {
    enum level level;
    bool disputed;
    int independent; /* Confirming workers: 0 below verified, then 1, then 2 for two or more. */
    int confirming;
    int refuting;
    int vetoes;
};

/* The first five end a campaign's work on the record. */
enum next_step {
    STEP_TARGET,
    STEP_VETOED,
    STEP_REFUTED,
    STEP_FAILED,
    STEP_EXHAUSTED,
    STEP_RERUN,
};

extern const char *const next_step_names[];

bool witness_equal(const struct witness *a, const struct witness *b);
bool witness_share_host(const struct witness *a, const struct witness *b);
bool witness_independent(const struct witness *a, const struct witness *b);

/* From the specs of a run and of its implementation, which may be NULL: source and raw evidence are
 * both available. */
bool level_is_reproducible(const json_t *run, const json_t *implementation);

/* Does not depend on the order of the reruns. */
struct standing level_derive(const struct history *history);

/* Whether no further rerun could verify it. */
bool level_is_ruled_out(const struct standing *standing);

/* How many more matches would verify it; 0 when it is verified, or ruled out. */
int level_matches_wanted(const struct standing *standing);

/* With STEP_RERUN, *unlike is the witness from which the next one must differ, or nobody. */
enum next_step level_next_step(const struct history *history, int64_t campaign, enum level target,
                               struct witness *unlike);
