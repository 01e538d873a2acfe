/* The package of one order: fetched, unpacked, and checked against the order. */
#pragma once

#include "common/package/package.h"
#include "common/rerun/order.h"
#include "worker/uplink/download.h"

/* Empty when zeroed. */
struct job_package {
    struct download parts[2];
    struct problem *problem;
    struct solution *solution;
};

void job_package_start(struct job_package *package, const struct order *order,
                       const char *cache_folder);

/* Returns 1 once the problem and the solution are there, 0 until then, and -1 if the order cannot
 * be run with them. */
MUST_CHECK int job_package_advance(struct job_package *package, const struct order *order,
                                   struct uplink *uplink, struct error *err);

MUST_CHECK int job_package_on_blob(struct job_package *package, struct uplink *uplink,
                                   const struct message *blob, struct error *err);

/* Keeps what has come for a later attempt. False if that would be no further than this one began.
 */
bool job_package_put_aside(const struct job_package *package);
void job_package_free(struct job_package *package);
