#include "coordinator/daemon/peers.h"

#include <assert.h>

void peers_free(struct peers *peers)
{
    struct peer *peer = peers->by_worker;

    HASH_CLEAR(by_route, peers->routed);
    HASH_CLEAR(hh, peers->by_worker);
    while (peer) {
        struct peer *next = peer->hh.next;

        buffer_free(&peer->upload);
        free(peer);
        peer = next;
    }
}

struct log_subject peers_subject(const struct fleet_worker *worker)
{
    return (struct log_subject){.worker = worker->name};
}

struct peer *peers_get(struct peers *peers, const struct fleet_worker *worker)
{
    struct peer *peer = NULL;

    HASH_FIND(hh, peers->by_worker, &worker->id, sizeof(worker->id), peer);
    if (!peer) {
        peer = xcalloc(1, sizeof(*peer));
        peer->worker = worker->id;
        HASH_ADD(hh, peers->by_worker, worker, sizeof(peer->worker), peer);
    }
    if (peer->turn != peers->turn)
        peer->fetches = peer->results = 0;
    peer->turn = peers->turn;
    return peer;
}

static void forget_route(struct peers *peers, struct peer *peer)
{
    if (!peer || peer->sender.route.size == 0)
        return;
    assert(peers->routed);
    HASH_DELETE(by_route, peers->routed, peer);
    peer->sender.route.size = 0;
}

void peers_forget_route(struct peers *peers, const struct route *route)
{
    struct peer *peer = NULL;

    HASH_FIND(by_route, peers->routed, route->bytes, route->size, peer);
    forget_route(peers, peer);
}

void peers_learn_route(struct peers *peers, const struct fleet_worker *worker,
                       const struct sender *sender)
{
    struct peer *peer = peers_get(peers, worker);
    const struct route *route = &peer->sender.route;

    if (route_equal(route, &sender->route))
        return;
    peers_forget_route(peers, &sender->route);
    forget_route(peers, peer);
    peer->sender = *sender;
    if (route->size > 0)
        HASH_ADD_KEYPTR(by_route, peers->routed, route->bytes, route->size, peer);
}

void peers_tell(struct peers *peers, const struct fleet_worker *worker, struct message message)
{
    link_send(peers->link, &peers_get(peers, worker)->sender.route, &message);
}

bool peers_may_log(struct peers *peers, const struct fleet_worker *worker)
{
    return throttle_allows(&peers_get(peers, worker)->throttle, worker->name);
}

void peers_reject(struct peers *peers, const struct fleet_worker *worker, const char *reason)
{
    if (peers_may_log(peers, worker))
        log_warning_on(peers_subject(worker), "rejected worker %s: %s", worker->name, reason);
    peers_tell(peers, worker, (struct message){MESSAGE_REJECT, .reason = reason});
}

void peers_dismiss(struct peers *peers, struct fleet_worker *worker)
{
    struct peer *peer = peers_get(peers, worker);

    peers_reject(peers, worker, worker->dismissal);
    worker->dismissal = NULL;
    if (*peer->sender.key.text)
        link_cut(peers->link, &peer->sender.key);
    forget_route(peers, peer);
    peer->sender = (struct sender){0};
    peer->upload_attempt = 0;
    buffer_free(&peer->upload);
}
