/* A record as an audit sees it: what its manifests and the shipped tables ask of a rerun. */
#pragma once

#include "coordinator/binding/code.h"
#include "coordinator/evidence/verdict.h"
#include "coordinator/sources/protocols.h"

/* A view of manifests whose digests were recomputed. The specs are NULL where none is at hand. */
struct original {
    const char *digest;
    const json_t *run; /* The whole manifest. */
    const json_t *workload;
    const json_t *operation;
    const json_t *implementation;
    const json_t *protocol;
    const json_t *environment;
    const char *name; /* No digest covers these two. */
    const char *title;
    struct record_code code;
    const char *product;
    double claimed_ns;
    bool reproducible;
    struct protocol_key key;
    struct protocol_match match; /* Its profile is NULL when no rerun can be compared. */
    bool profile_by_name; /* The operation's name, which no digest covers, chose the profile. */
};

/* `manifests` maps digests to documents. With has_reruns, all that a verdict needs must be there:
 * otherwise leaving out a manifest would silence a refutation. `edition` is the table's. */
MUST_CHECK int original_find(const json_t *manifests, const struct sources *sources,
                             int64_t edition, const char *digest, bool has_reruns,
                             struct original *original, struct error *err);

/* The coordinator's judgement under a profile of the record's, or NULL, for the shipped device name
 * of the record's product and for the list `added_names`. Library versions are not held against it,
 * since a campaign may allow any. */
struct judgement original_judge(const struct original *original, const struct profile *profile,
                                const struct rerun *rerun, const json_t *added_names,
                                bool first_health_rule);

/* The device name that a product has before any operator adds one. */
const char *original_device_name(const char *product);

/* Where the rerun's libraries differ from the record's; see differences_find(). */
json_t *original_other_libraries(const struct original *original, const struct rerun *rerun);

/* Whether the rerun had another version of any library that the record states, or had by its date.
 */
bool original_had_other_software(const struct original *original, const struct rerun *rerun);
