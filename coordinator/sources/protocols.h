/* The shipped table of how each source measured: protocols.json.
 *
 * Each `harness` has the `format` of its problems, and `not_libraries`: what its source lists among
 * an environment's libraries although it only says which harness ran. Each of its `rows` has a
 * `profile` or says `why_not`, and may narrow itself by `version`, `operation` (an extended glob),
 * `from` and `before` (UTC). Reprise's own records name their profile, and need no row.
 *
 * A released row never changes, since exports are audited under it. The table grows in editions: a
 * new row has `since`, and a row's `later` list has the profiles that have replaced its own, oldest
 * first. One that `corrects` shows those before it to have been wrong for the record, and one that
 * is `event_timed` is only for such records. An edition has the number of the migration that comes
 * with it, which brings stored work up to date; see upgrade.h.
 *
 * `software` has the `versions` that the source had `from` a date on, oldest first. With
 * `software_runner`, it holds only for environments whose formFactor matches that glob. */
#pragma once

#include "common/profile/profile.h"

enum {
    PROTOCOLS_EDITION = 2
};

struct protocols {
    json_t *harnesses;
    json_t *profiles;
    LIST(struct profile) decoded;
    struct strings dates; /* Every `from` and `before`. */
};

/* All that the table asks about a record. */
struct protocol_key {
    const json_t *protocol; /* Its spec. */
    const char *operation;  /* Or NULL. */
    const char *date;       /* YYYY-MM-DDTHH:MM or longer. */
    double latency_ms;      /* As its source gave it, or 0. */
    const char *runner;     /* Or NULL. */
    int64_t edition;        /* 0 for the newest. */
};

struct protocol_match {
    const struct profile *profile;
    const json_t *not_libraries;
    const char *format;     /* One of problem_format_names, or NULL for any other harness. */
    const json_t *software; /* The versions of the record's date, by name, or NULL. */
};

/* What a profile is to a record. */
enum profile_standing {
    PROFILE_FOREIGN, /* The record never had it. */
    PROFILE_CURRENT,
    PROFILE_REPLACED, /* Reruns under it still count. */
    PROFILE_WRONG,
};

void protocols_load(struct protocols *protocols);
void protocols_free(struct protocols *protocols);

/* The key of a run's spec. Only `protocol` must be there. */
struct protocol_key protocol_key_of(const json_t *run, const json_t *protocol,
                                    const json_t *environment, const char *operation_name);

/* Whether the latency shows that FlashInfer-Bench fell back from CUPTI to CUDA events. */
bool protocols_event_timed(double latency_ms);

/* The first row that applies. On failure the match lacks only its profile. */
MUST_CHECK int protocols_match(const struct protocols *protocols, const struct protocol_key *key,
                               struct protocol_match *match, struct error *err);

/* The shipped profile with this digest, or NULL. */
const struct profile *protocols_profile(const struct protocols *protocols,
                                        const struct digest *digest);
enum profile_standing protocols_standing(const struct protocols *protocols,
                                         const struct protocol_key *key,
                                         const struct digest *profile);

/* Two dates of one era match the same rows. */
size_t protocols_era(const struct protocols *protocols, const char *date);
