#include "proto/link.h"

#include <czmq.h>
#include <pthread.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "proto/admission.h"
#include "proto/connections.h"

enum {
    SEND_MESSAGES_MAX = 256, /* A whole result of 16 MiB fits, with room to spare. */
    RECEIVE_MESSAGES_MAX = 64,
    DEFER_DROPS_MAX = 1024, /* In one call, so that a flood cannot hold the loop. */
    KEY_BYTES = 32,
    RECONNECT_MS = 100,
    CUT_DELAY_MS = 1000,
    SHUTDOWN_MS_MAX = 5000,
    OPTION_ZERO_COPY_RECEIVE = 10, /* libzmq 4.3 takes it, and names it only among its drafts. */
};

struct link {
    zsock_t *socket;

    /* Only when listening. */
    struct admission *admission;
    zsock_t *events;
    struct connections *connections;
    bool (*admits)(void *context, const char *key);
    void *context;
};

static void *exit_late(void *status)
{
    clock_sleep_ms(SHUTDOWN_MS_MAX);
    _exit(*(int *)status);
}

/* czmq's exit handler waits for ZeroMQ's threads without a limit. All that matters is durable by
 * then, so a daemon must not hang there. */
static void bound_shutdown(int status, void *kept_status)
{
    pthread_t thread;

    *(int *)kept_status = status;
    (void)fflush(NULL);
    if (pthread_create(&thread, NULL, exit_late, kept_status) == 0)
        pthread_detach(thread);
}

static void start_czmq(void)
{
    static int status;

    /* czmq would otherwise take SIGINT and SIGTERM from the loop. */
    zsys_handler_set(NULL);
    /* Or each small message that waits keeps 20 KB, which it shares with those read with it. */
    (void)zmq_ctx_set(zsys_init(), OPTION_ZERO_COPY_RECEIVE, 0);
    on_exit(bound_shutdown, &status); /* The later handler runs first. */
}

int link_keys_create(const char *path, struct error *err)
{
    AUTO(buffer_free) struct buffer text = {0};
    zcert_t *certificate = zcert_new();

    if (!certificate)
        return FAIL(err, "cannot make a key: libzmq was built without CURVE");
    /* zcert_save_secret() is neither atomic nor durable. */
    buffer_printf(&text, "curve\n    public-key = \"%s\"\n    secret-key = \"%s\"\n",
                  zcert_public_txt(certificate), zcert_secret_txt(certificate));
    zcert_destroy(&certificate);
    return file_replace(path, text.data, text.size, 0600, err);
}

bool link_key_is_valid(const char *text)
{
    uint8_t bytes[KEY_BYTES];

    return strlen(text) == sizeof(struct link_key) - 1 && zmq_z85_decode(bytes, text);
}

int link_keys_load(const char *path, struct link_keys *keys, struct error *err)
{
    AUTO(buffer_free) struct buffer text = {0};

    if (file_read(path, 65536, &text, err) < 0)
        return -1;

    zconfig_t *certificate = zconfig_str_load(text.data);
    const char *secret = certificate ? zconfig_get(certificate, "/curve/secret-key", "") : "";
    const bool valid =
        link_key_is_valid(secret) && zmq_curve_public(keys->public_key.text, secret) == 0;

    TEXT_COPY(keys->secret_key.text, secret);
    zconfig_destroy(&certificate);
    return valid ? 0 : FAIL(err, "%s does not hold a CURVE secret key", path);
}

bool route_equal(const struct route *a, const struct route *b)
{
    return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

static struct link *link_new(int type, const struct link_keys *keys, struct error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct link *link = xcalloc(1, sizeof(*link));

    pthread_once(&once, start_czmq);
    link->socket = zsock_new(type);
    if (!link->socket) {
        error_set_errno(err, "cannot make a socket");
        free(link);
        return NULL;
    }
    zsock_set_linger(link->socket, 0);
    zsock_set_sndhwm(link->socket, SEND_MESSAGES_MAX);
    zsock_set_rcvhwm(link->socket, RECEIVE_MESSAGES_MAX);
    zsock_set_sndtimeo(link->socket, 0);
    zsock_set_rcvtimeo(link->socket, 0);
    /* CURVE's own bytes count towards the limit. */
    zsock_set_maxmsgsize(link->socket, FRAME_BYTES_MAX + 64);
    zsock_set_handshake_ivl(link->socket, LINK_HANDSHAKE_MS);
    zsock_set_tcp_keepalive(link->socket, 1);
    zsock_set_curve_publickey(link->socket, keys->public_key.text);
    zsock_set_curve_secretkey(link->socket, keys->secret_key.text);
    return link;
}

/* ZeroMQ says "no such device" of a name that has no address of the family. */
static int bind_to(struct link *link, const char *endpoint)
{
    zsock_set_ipv6(link->socket, strchr(endpoint, '[') != NULL);
    if (zsock_bind(link->socket, "%s", endpoint) >= 0)
        return 0;
    if (errno != ENODEV && errno != EADDRNOTAVAIL)
        return -1;
    zsock_set_ipv6(link->socket, 1);
    return zsock_bind(link->socket, "%s", endpoint);
}

struct link *link_listen(const struct strings *endpoints, const struct link_keys *keys,
                         bool (*admits)(void *context, const char *key), void *context,
                         struct error *err)
{
    struct link *link = link_new(ZMQ_ROUTER, keys, err);

    if (!link)
        return NULL;
    link->admits = admits;
    link->context = context;
    link->events = zsock_new(ZMQ_PAIR);
    if (!(link->admission = admission_open(err)) ||
        !(link->connections = connections_follow(
              zsock_resolve(link->socket), link->events ? zsock_resolve(link->events) : NULL, err)))
        goto fail;
    zsock_set_zap_domain(link->socket, ADMISSION_DOMAIN);
    zsock_set_curve_server(link->socket, 1);
    zsock_set_router_mandatory(link->socket, 1);
    zsock_set_router_handover(link->socket, 0);
    zsock_set_backlog(link->socket, 1024);
    EACH (endpoint, *endpoints) {
        if (bind_to(link, *endpoint) < 0) {
            error_set_errno(err, "cannot listen on %s", *endpoint);
            goto fail;
        }
    }
    return link;
fail:
    link_close(link, 0);
    return NULL;
}

struct link *link_connect(const char *endpoint, const struct link_keys *keys,
                          const char *coordinator_key, bool ipv6, struct error *err)
{
    struct link *link = link_new(ZMQ_DEALER, keys, err);

    if (!link)
        return NULL;
    zsock_set_curve_serverkey(link->socket, coordinator_key);
    zsock_set_reconnect_ivl(link->socket, RECONNECT_MS);
    zsock_set_ipv6(link->socket, ipv6 || strchr(endpoint, '['));
    if (zsock_connect(link->socket, "%s", endpoint) == 0)
        return link;
    error_set_errno(err, "cannot connect to %s", endpoint);
    link_close(link, 0);
    return NULL;
}

void link_close(struct link *link, int linger_ms)
{
    if (!link)
        return;
    zsock_set_linger(link->socket, linger_ms);
    connections_destroy(link->connections);
    zsock_destroy(&link->socket);
    zsock_destroy(&link->events);
    admission_close(link->admission);
    free(link);
}

const char *link_endpoint(const struct link *link)
{
    return zsock_endpoint(link->socket);
}

/* "__fd" is what ZMQ_SRCFD reads, for which czmq has no call. */
static void count_frame(struct link *link, zframe_t *frame)
{
    const char *key = zframe_meta(frame, "User-Id");
    int64_t fd;

    if (key && zframe_meta(frame, "__fd") && text_to_integer(zframe_meta(frame, "__fd"), &fd))
        connections_count(link->connections, (int)fd, key, zframe_size(frame));
}

/* Keeps a message's first frames, drops the others, and returns how many it had. */
static size_t receive_frames(struct link *link, zframe_t **frames, size_t kept)
{
    size_t count = 0;

    for (bool more = true; more; count++) {
        zframe_t *frame = zframe_recv(link->socket);

        if (!frame)
            break;
        more = zframe_more(frame);
        if (link->connections && count > 0)
            count_frame(link, frame);
        if (count < kept)
            frames[count] = frame;
        else
            zframe_destroy(&frame);
    }
    return count;
}

static void destroy_frames(zframe_t **frames, size_t count)
{
    for (size_t i = 0; i < count; i++)
        zframe_destroy(&frames[i]);
}

void link_admit(struct link *link)
{
    admission_answer(link->admission, link->admits, link->context);
    connections_tend(link->connections);
}

void link_defer(struct link *link)
{
    admission_gather(link->admission);
    connections_tend(link->connections);
    for (int drops = 0; drops < DEFER_DROPS_MAX && receive_frames(link, NULL, 0) > 0;)
        drops++;
}

void link_cut(struct link *link, const struct link_key *key)
{
    connections_cut(link->connections, key->text, clock_ms() + CUT_DELAY_MS);
}

/* ZeroMQ's descriptor signals only changes, so what already waits must be asked about. */
static void watch_socket(zsock_t *socket, struct loop *loop)
{
    loop_watch(loop, zsock_fd(socket), POLLIN);
    if (zsock_events(socket) & ZMQ_POLLIN)
        loop_wake_now(loop);
}

void link_watch(struct link *link, bool for_messages, struct loop *loop)
{
    if (link->admission) {
        watch_socket(admission_socket(link->admission), loop);
        watch_socket(link->events, loop);
        connections_watch(link->connections, loop);
    }
    if (for_messages)
        watch_socket(link->socket, loop);
}

static int identify(zframe_t *const *frames, struct sender *sender, struct error *err)
{
    /* The key is on the body, not on the routing id. */
    const char *key = frames[1] ? zframe_meta(frames[1], "User-Id") : NULL;

    *sender = (struct sender){0};
    if (!key || !link_key_is_valid(key) || zframe_size(frames[0]) > sizeof(sender->route.bytes))
        return FAIL(err, "the message comes from no authenticated key");
    TEXT_COPY(sender->key.text, key);
    sender->route.size = (uint8_t)zframe_size(frames[0]);
    memcpy(sender->route.bytes, zframe_data(frames[0]), sender->route.size);
    return 0;
}

static void release_frame(void *frame)
{
    zframe_destroy(&(zframe_t *){frame});
}

/* A message that waits is counted by its data, so it keeps only a frame that is little else. */
static void hold_data(struct message *message, zframe_t **frame)
{
    if (message->data_size > zframe_size(*frame) / 2) {
        message->held_data = *frame;
        message->release_data = release_frame;
        *frame = NULL;
    } else if (message->data) {
        message->data = message->held_data = xmemdup(message->data, message->data_size);
        message->release_data = free;
    }
}

int link_receive(struct link *link, struct sender *sender, struct message *message,
                 struct error *err)
{
    zframe_t *frames[2] = {0};
    const size_t expected = sender ? 2 : 1;
    const size_t count = receive_frames(link, frames, expected);
    zframe_t *body = frames[expected - 1];

    *message = (struct message){.type = MESSAGE_UNKNOWN};
    if (count == 0)
        return 0;

    int result = sender ? identify(frames, sender, err) : 0;
    if (result == 0 && (count != expected || zframe_size(body) > FRAME_BYTES_MAX))
        result = FAIL(err, "a message must be one frame of at most 1 MiB");
    if (result == 0)
        result = message_decode(zframe_data(body), zframe_size(body), message, err);
    if (result == 0)
        hold_data(message, &frames[expected - 1]);
    destroy_frames(frames, COUNT_OF(frames));
    if (result == 0)
        return 1;

    const enum message_type type = message->type;
    message_free(message);
    message->type = type;
    return -1;
}

bool link_send(struct link *link, const struct route *route, const struct message *message)
{
    AUTO(buffer_free) struct buffer frame = {0};
    void *socket = zsock_resolve(link->socket);

    message_encode(message, &frame);
    if (route && (route->size == 0 ||
                  zmq_send(socket, route->bytes, route->size, ZMQ_SNDMORE | ZMQ_DONTWAIT) < 0))
        return false;
    return zmq_send(socket, frame.data, frame.size, ZMQ_DONTWAIT) >= 0;
}
