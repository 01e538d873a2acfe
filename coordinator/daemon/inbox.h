/* Messages that have been taken from the link, and mean nothing until a turn reads them.
 *
 * Results have a queue of their own, and are unsealed while PostgreSQL is at work. However many
 * wait there, heartbeats get their answers: workers that heard none would all connect anew, which
 * costs more than a coordinator that is already behind can give. */
#pragma once

#include "coordinator/evidence/result.h"
#include "coordinator/schedule/fleet.h"
#include "proto/link.h"

enum {
    TURN_RESULTS_MAX = 128 /* So that workers get answers while the next results are stored. */
};

struct arrival {
    struct sender sender;
    struct message message;
    char *fault;             /* Why it was dropped, or NULL. */
    struct result *unsealed; /* Or NULL. */
    size_t result_weight;
};

struct arrivals {
    LIST(struct arrival) all;
    size_t next;
    size_t bytes;
};

/* Empty when zeroed. */
struct inbox {
    struct arrivals messages;
    struct arrivals results;
    size_t tried; /* The first results, which have been unsealed if they can be. */
};

/* Works for a moment. */
void inbox_gather(struct inbox *inbox, struct link *link, const struct fleet *fleet);
bool inbox_has_room(const struct inbox *inbox);
bool inbox_has_sealed(const struct inbox *inbox); /* Then gathering has more to do. */

/* These two give the oldest, for the caller to free. The first goes on with the link's messages,
 * and gives only the sender and the steps of a result, which it queues. */
bool inbox_take(struct inbox *inbox, struct link *link, struct arrival *arrival);
bool inbox_take_result(struct inbox *inbox, const struct fleet *fleet, struct arrival *arrival);

bool inbox_is_empty(const struct inbox *inbox);
void inbox_free(struct inbox *inbox);
void arrival_free(struct arrival *arrival);
