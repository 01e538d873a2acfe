/* Where each worker is reached on the link, and how much it has asked of the coordinator. */
#pragma once

#include "coordinator/daemon/throttle.h"
#include "coordinator/schedule/fleet.h"
#include "proto/link.h"

enum {
    PEER_CONTENDERS_MAX = 8
};

/* A session that has said hello while another was present. */
struct contender {
    struct digest session;
    int64_t since_ms;
};

/* What the link knows about a worker, beside what the fleet does. */
struct peer {
    int64_t worker;
    struct sender sender; /* Of its last message. */
    struct throttle throttle;
    uint64_t turn; /* To which the two counts belong. */
    int fetches;
    int results;
    int64_t upload_attempt;
    struct buffer upload;
    struct contender contenders[PEER_CONTENDERS_MAX];
    int64_t twin_noted_until_ms;
    UT_hash_handle hh;
    UT_hash_handle by_route; /* While it has one. */
};

/* Starts as {link}, which is borrowed. */
struct peers {
    struct link *link;
    uint64_t turn; /* Raising it gives every worker a new share. */
    struct peer *by_worker;
    struct peer *routed;
};

void peers_free(struct peers *peers);

/* Makes it if need be. It lasts until peers_free(). */
struct peer *peers_get(struct peers *peers, const struct fleet_worker *worker);

/* A routing id is the sender's choice. Whoever used it before must not be sent to there. */
void peers_forget_route(struct peers *peers, const struct route *route);
void peers_learn_route(struct peers *peers, const struct fleet_worker *worker,
                       const struct sender *sender);
void peers_tell(struct peers *peers, const struct fleet_worker *worker, struct message message);
void peers_reject(struct peers *peers, const struct fleet_worker *worker, const char *reason);

/* Tells the worker its `dismissal`, clears that, and closes its connections. */
void peers_dismiss(struct peers *peers, struct fleet_worker *worker);

/* For the lines that a worker can cause at will. */
bool peers_may_log(struct peers *peers, const struct fleet_worker *worker);
struct log_subject peers_subject(const struct fleet_worker *worker);
