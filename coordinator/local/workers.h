/* The workers of a local fleet. They are enrolled as any other: init, approve, run. */
#pragma once

#include "coordinator/local/local.h"
#include "coordinator/store/store.h"
#include "proto/link.h"

struct label workers_name(int index);
int workers_count(const struct local *local); /* As last asked for. */

/* Returns 1 for a worker that is retired or revoked, which the fleet goes on without. */
MUST_CHECK int workers_is_out(struct store *store, int index, struct error *err);

/* Starts those that do not run, and stops any beyond count, which below 0 stays as it was.
 * Returns how many there are. */
MUST_CHECK int workers_up(const struct local *local, int count, const struct link_key *coordinator,
                          struct store *store, const char *actor, struct error *err);

MUST_CHECK int workers_stop(const struct local *local, int first, struct error *err);
