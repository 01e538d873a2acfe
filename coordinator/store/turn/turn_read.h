/* Reads what the leader needs into the scheduler's own types. Each function that asks adds
 * queries to a batch, and its partner reads their rows once the batch has succeeded. */
#pragma once

#include "coordinator/schedule/turn.h"
#include "coordinator/store/batch.h"

/* From the rows of SQL_LEADER_WORKERS. */
void turn_read_workers(const struct rows *rows, struct fleet *fleet);

/* From the rows of SQL_LEADER_INVITATIONS. */
void turn_read_invitations(const struct rows *rows, struct fleet *fleet);

/* From the rows of SQL_LEADER_LEASES. Every lease and every deadline starts anew. */
void turn_read_leases(const struct rows *rows, int64_t now_ms, struct fleet *fleet);

/* What a turn does not ask for is NULL. */
struct turn_rows {
    const struct rows *reviews;
    const struct rows *workers;
    const struct rows *invitations;
    const struct rows *strays;
    const struct rows *devices;
    const struct rows *doubts;
    const struct rows *inquiries;
    const struct rows *cancelled;
    const struct rows *priorities;
    const struct rows *newest_job;
    const struct rows *lanes;
    const struct rows *stopped;
    const struct rows *jobs;
    const struct rows *attempts;
};

/* How far a turn looks. Each includes the one before. */
enum scope {
    SCOPE_LANES,
    SCOPE_INQUIRIES,
    SCOPE_ACTS, /* Whatever operators may have changed. */
};

enum {
    NEW_LANE_JOBS = 8 /* Enough that a small campaign need not wait for a second turn. */
};

/* Asks for what the leases do not know about the turn's submissions, and for the heads of lanes. */
struct turn_rows turn_read_ask(struct batch *batch, const struct turn *turn,
                               const struct fleet *fleet, const struct heads *wanted,
                               enum scope scope);
MUST_CHECK int turn_read(const struct turn_rows *rows, struct turn *turn, struct fleet *fleet,
                         struct error *err);
