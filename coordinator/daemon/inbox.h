/* Messages that were taken from the link while PostgreSQL was at work. They mean nothing until the
 * next turn reads them, but the results among them are unsealed meanwhile. */
#pragma once

#include "coordinator/evidence/result.h"
#include "coordinator/schedule/fleet.h"
#include "proto/link.h"

enum {
    TURN_RESULTS_MAX = 256 /* So that workers get answers while the next results are stored. */
};

struct arrival {
    struct sender sender;
    struct message message;
    char *fault;             /* Why it was dropped, or NULL. */
    struct result *unsealed; /* Or NULL. It points into the message's held data. */
};

/* Empty when zeroed. */
struct inbox {
    LIST(struct arrival) arrivals;
    size_t next;
    size_t bytes;
    size_t results;
};

/* Works for a moment. Returns whether there is room for more. */
bool inbox_gather(struct inbox *inbox, struct link *link, const struct fleet *fleet);

/* The oldest message, else the link's next, for the caller to free. False when there is none. */
bool inbox_take(struct inbox *inbox, struct link *link, struct arrival *arrival);
void inbox_free(struct inbox *inbox);
void arrival_free(struct arrival *arrival);
