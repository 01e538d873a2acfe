/* What an invited key may do, which is to ask that a new worker be approved. The database decides.
 */
#pragma once

#include "coordinator/daemon/inbox.h"
#include "coordinator/daemon/peers.h"
#include "coordinator/store/batch.h"

struct enrolment_request {
    struct fleet_invitation *invitation;
    struct route route;
    struct message message;
    const struct rows *rows;
};

/* Those of one turn. Empty when zeroed. */
struct enrolments {
    LIST(struct enrolment_request) requests;
    struct throttle refusals;
};

/* Hears a message from the invitation's key, and may take it. Anything but `enrol` is unanswered,
 * and cuts the key's connections. */
void enrolments_hear(struct enrolments *enrolments, struct peers *peers, const struct fleet *fleet,
                     struct fleet_invitation *invitation, struct arrival *arrival, int64_t now_ms);

/* The batch must last until enrolments_answer(), which comes after its commit. */
void enrolments_add(struct enrolments *enrolments, struct batch *batch);
void enrolments_answer(struct enrolments *enrolments, struct link *link);

void enrolments_free(struct enrolments *enrolments);
