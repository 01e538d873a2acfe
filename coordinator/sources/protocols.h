/* Which profile a record gets, for planning, the audit, `judge` and upgrades alike. Reprise's own
 * records name theirs, and the table of sources has the others'. */
#pragma once

#include "coordinator/sources/source.h"

#define RERUN_SOURCE "reprise-rerun" /* Of the runs that an export holds. */

/* All that decides it. */
struct protocol_key {
    const json_t *protocol;    /* Its spec, or NULL. */
    const json_t *environment; /* Likewise. */
    const char *operation;     /* Or NULL. */
    const char *date;          /* YYYY-MM-DDTHH:MM or longer. */
    bool event_timed;
    bool is_rerun;    /* One that Reprise exported. */
    bool lacks_claim; /* Though it passed. */
    int64_t edition;  /* 0 for the newest. */
};

struct protocol_match {
    const struct source *source; /* NULL for any other harness. */
    const struct profile *profile;
    struct clocks clocks;     /* The profile's, for the record's hardware. */
    struct versions software; /* Of the record's date. */
};

/* What a profile is to a record. */
enum profile_standing {
    PROFILE_FOREIGN, /* The record never had it. */
    PROFILE_CURRENT,
    PROFILE_REPLACED, /* Reruns under it still count. */
    PROFILE_WRONG,
};

/* From specs. operation_name is that of the operation's manifest, or NULL. */
struct protocol_key protocol_key_of(const json_t *run, const json_t *protocol,
                                    const json_t *environment, const char *operation_name);

/* Whether the latency shows that FlashInfer-Bench fell back from CUPTI to CUDA events. */
bool protocols_event_timed(double latency_ms);

/* On failure the match has only its source. */
MUST_CHECK int protocols_match(const struct sources *sources, const struct protocol_key *key,
                               struct protocol_match *match, struct error *err);

enum profile_standing protocols_standing(const struct sources *sources,
                                         const struct protocol_key *key,
                                         const struct digest *profile);

/* The first date that the table does not tell from this one. */
const char *protocols_era(const struct sources *sources, const char *date);

/* A source that ranks by a suite's last case runs no other, so its kernels need not handle them. */
bool protocols_runs_last_case(const struct protocol_match *match);
