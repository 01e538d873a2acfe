/* A campaign at one moment, with what it waits for. */
#pragma once

#include "coordinator/store/store.h"

/* The campaign's row of the view, and:
 *   attempts             the live ones
 *   waiting              {need, jobs, reason} for each lane that no slot fits now
 *   waits_for            why it makes no progress, or null while it does or once it has ended
 *   ruled_out            nothing runs, and no approved worker could take any of its jobs
 *   coordinator_leading
 *   estimate             see forecast.h
 * A campaign that does not exist is ERROR_NOT_FOUND. */
json_t *snapshot_read(struct store *store, const char *name, struct error *err);

/* Gives a row of the view its `ruled_out` alone. */
MUST_CHECK int snapshot_add_ruled_out(struct store *store, json_t *campaign, struct error *err);

/* Its state, or "stalled" for a running one that is ruled out. */
const char *snapshot_state(const json_t *campaign);

void snapshot_describe_wait(const json_t *wait, struct buffer *text);
void snapshot_describe_attempt(const json_t *attempt, struct buffer *text);
void snapshot_describe_phase(const json_t *attempt, struct buffer *text);
