/* What a selection's jobs will cost by assumption, summed for each problem under each profile. */
#pragma once

#include "coordinator/campaign/campaign.h"
#include "coordinator/campaign/unit_times.h"

struct assumed_sum {
    const char *problem; /* Its digest; the operation's, for records that lack a package. */
    const char *profile;
    const char *product;
    double jobs, cases, records;
    double low_seconds, high_seconds;
    struct phases phases;
};

/* The catalog's arena, or that of the query, owns all of it. */
struct assumed_sums {
    struct assumed_sum *items;
    size_t count;
};

/* For the records below the target that are runnable; or else for those that lack only a package.
 * Fails only when the database does. */
MUST_CHECK int assumed_of_plans(struct catalog *catalog, const struct plans *plans,
                                enum level target, bool runnable, struct assumed_sums *sums,
                                struct error *err);

/* As a campaign stores them. The sums borrow the document. */
json_t *assumed_encode(const struct assumed_sums *sums);
struct assumed_sums assumed_decode(const json_t *document, struct arena *arena);
