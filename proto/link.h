/* The encrypted link between workers and the coordinator: ROUTER and DEALER over CURVE. Nothing
 * here waits. */
#pragma once

#include "common/service/loop.h"
#include "proto/message.h"

enum {
    LINK_HANDSHAKE_MS = 10000,

    /* A listening link cuts a key's oldest connection, or one over TCP of which it holds too much,
     * alone or with all the others. */
    LINK_KEY_CONNECTIONS_MAX = 4,
    LINK_UNREAD_BYTES_MAX = 96 << 20,
    LINK_ALL_UNREAD_BYTES_MAX = 1 << 30,
};

/* A CURVE key in Z85. */
struct link_key {
    char text[41];
};

struct link_keys {
    struct link_key public_key;
    struct link_key secret_key;
};

/* The file is a czmq secret certificate, which only its owner can read. */
MUST_CHECK int link_keys_create(const char *path, struct error *err);
MUST_CHECK int link_keys_load(const char *path, struct link_keys *keys, struct error *err);
bool link_key_is_valid(const char *text);

/* Where a peer's last message came from. It is only an address; the key says who the peer is. */
struct route {
    uint8_t size;
    uint8_t bytes[255];
};

bool route_equal(const struct route *a, const struct route *b);

struct sender {
    struct link_key key;
    struct route route;
};

struct link;

/* The coordinator's side. admits() is asked about the key of each new connection. */
struct link *link_listen(const struct strings *endpoints, const struct link_keys *keys,
                         bool (*admits)(void *context, const char *key), void *context,
                         struct error *err);

/* A worker's side. A link that was refused stays dead: close it, and connect again. A host name
 * stands for its first IPv4 address, or with `ipv6` for its first IPv6 address if it has one. */
struct link *link_connect(const char *endpoint, const struct link_keys *keys,
                          const char *coordinator_key, bool ipv6, struct error *err);

/* Gives messages that are still queued linger_ms to leave. Accepts NULL. */
void link_close(struct link *link, int linger_ms);

/* The endpoint last bound, with its real port. */
const char *link_endpoint(const struct link *link);

/* A listening link needs one of these two in each turn of the loop. The first answers the
 * connections that wait to be admitted. The second keeps them waiting, their messages still with
 * the sender, and drops what older connections send, which would be stale when it was read. */
void link_admit(struct link *link);
void link_defer(struct link *link);

/* Closes the key's connections in a second, so that what has been sent to them can leave. */
void link_cut(struct link *link, const struct link_key *key);

/* Call it last before loop_wait(). With for_messages false, only new connections wake the loop. */
void link_watch(struct link *link, bool for_messages, struct loop *loop);

/* Returns 1 with a message for the caller to free, 0 when none waits, or -1 for a frame that was
 * dropped, of which only the type is kept, if it was readable.
 * sender is NULL on a worker's side, and otherwise filled unless 0 is returned. */
MUST_CHECK int link_receive(struct link *link, struct sender *sender, struct message *message,
                            struct error *err);

/* False when the peer is gone or its queue is full. route is NULL on a worker's side. */
bool link_send(struct link *link, const struct route *route, const struct message *message);
