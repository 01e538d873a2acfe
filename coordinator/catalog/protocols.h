/* The shipped table from a record's protocol, operation and date to a profile: protocols.json.
 * Each `harness` has the `format` of its problems, and `not_libraries`: what its source lists among
 * an environment's libraries although it only says which harness ran. Each of its `rows` has a
 * `profile` or says `why_not`, and may narrow itself by `version`, `operation` (an extended glob),
 * `from` and `before` (UTC). Reprise's own records name their profile, and need no row. */
#pragma once

#include "common/profile/profile.h"

struct protocols {
    json_t *harnesses;
    json_t *profiles;
    LIST(struct profile) decoded;
    struct strings dates; /* Every `from` and `before`. */
};

struct protocol_match {
    const struct profile *profile;
    const json_t *not_libraries;
    const char *format; /* One of problem_format_names, or NULL for any other harness. */
};

void protocols_load(struct protocols *protocols);
void protocols_free(struct protocols *protocols);

/* The first row that applies. The operation may be NULL; the date is YYYY-MM-DDTHH:MM or longer. On
 * failure the match lacks only its profile. */
MUST_CHECK int protocols_match(const struct protocols *protocols, const json_t *protocol_spec,
                               const char *operation, const char *date,
                               struct protocol_match *match, struct error *err);

/* Two dates of one era match the same rows. */
size_t protocols_era(const struct protocols *protocols, const char *date);
