#include "coordinator/daemon/twins.h"

#include <string.h>

#define TWIN_REASON                                                                           \
    "another live worker has the same keys; stop one, or give each a folder of its own from " \
    "`reprise-worker init`"

enum {
    /* A process that has ended may leave its connection open, but is heard no more. */
    SILENCE_MS = 5 * HEARTBEAT_MS,
    /* Its last messages may be read after its successor's first. */
    OVERLAP_MS = 2 * HEARTBEAT_MS,
    NOTE_GAP_MS = 10000,
};

bool twins_seen_lately(struct peers *peers, const struct fleet_worker *worker, int64_t now_ms)
{
    return now_ms < peers_get(peers, worker)->twin_noted_until_ms;
}

/* Only sending tells whether a connection is still there. */
static bool seems_live(struct peers *peers, const struct fleet_worker *worker, int64_t now_ms)
{
    return now_ms - worker->heard_ms < SILENCE_MS &&
           link_send(peers->link, &peers_get(peers, worker)->sender.route,
                     &(struct message){MESSAGE_ALIVE, .resumes = worker->resumes});
}

/* Finds the session's entry, or makes one in the place of the oldest. */
static struct contender *find_contender(struct peer *peer, const char *session, int64_t now_ms)
{
    const struct digest name = digest_of(session, strlen(session));
    struct contender *oldest = peer->contenders;

    for (struct contender *each = oldest; each < peer->contenders + PEER_CONTENDERS_MAX; each++) {
        if (digest_equal(&each->session, &name))
            return each;
        if (each->since_ms < oldest->since_ms)
            oldest = each;
    }
    *oldest = (struct contender){name, now_ms};
    return oldest;
}

static enum twin_finding turn_away(struct peers *peers, const struct fleet_worker *worker,
                                   const struct route *route, int64_t now_ms)
{
    link_send(peers->link, route, &(struct message){MESSAGE_REJECT, .reason = TWIN_REASON});
    if (twins_seen_lately(peers, worker, now_ms))
        return TWIN_DROPPED;
    peers_get(peers, worker)->twin_noted_until_ms = now_ms + NOTE_GAP_MS;
    log_warning_on(peers_subject(worker), "turned away a second worker %s: " TWIN_REASON,
                   worker->name);
    return TWIN_TO_STORE;
}

enum twin_finding twins_screen(struct peers *peers, const struct fleet_worker *worker,
                               const struct arrival *arrival, int64_t now_ms)
{
    const struct message *message = &arrival->message;
    const struct route *route = &arrival->sender.route;
    struct peer *peer = peers_get(peers, worker);

    if (!worker->session || route_equal(route, &peer->sender.route) ||
        text_equal(message->session, worker->session))
        return TWIN_NONE;
    /* Only a hello says whose the connection is. */
    if (message->type != MESSAGE_HELLO) {
        if (!seems_live(peers, worker, now_ms))
            return TWIN_NONE;
        if (message->type == MESSAGE_HEARTBEAT)
            link_send(peers->link, route, &(struct message){MESSAGE_REJOIN});
        return TWIN_DROPPED;
    }

    struct contender *contender = find_contender(peer, message->session ?: "", now_ms);
    /* So a known twin cannot slip in while the worker reconnects: it waits until that is gone. */
    if (worker->heard_ms - contender->since_ms >= OVERLAP_MS)
        return turn_away(peers, worker, route, now_ms);
    return seems_live(peers, worker, now_ms) ? TWIN_DROPPED : TWIN_NONE;
}
