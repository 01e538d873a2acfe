#include "proto/admission.h"

#include <czmq.h>

#include "common/base/clock.h"

#define ZAP_ENDPOINT "inproc://zeromq.zap.01"

enum {
    WAITING_MAX = 8192,
    KEY_BYTES = 32
};

/* The frames of a request, as a ROUTER sees them. */
enum {
    ZAP_ROUTE,
    ZAP_REQUEST_ID = 3,
    ZAP_MECHANISM = 7,
    ZAP_KEY,
    ZAP_FRAMES
};

struct zap_request {
    int64_t at_ms;
    zframe_t *route;
    zframe_t *id;
    struct link_key key; /* Empty unless the request is CURVE's. */
};

struct admission {
    zsock_t *socket;
    LIST(struct zap_request) waiting; /* Oldest first. */
};

struct admission *admission_open(struct error *err)
{
    zsock_t *socket = zsock_new_router(ZAP_ENDPOINT);

    if (!socket) {
        error_set_errno(err, "cannot start authentication");
        return NULL;
    }
    zsock_set_rcvtimeo(socket, 0);

    struct admission *admission = xcalloc(1, sizeof(*admission));
    admission->socket = socket;
    return admission;
}

static void forget_oldest(struct admission *admission, size_t count)
{
    struct zap_request *requests = admission->waiting.items;

    if (count == 0)
        return;
    for (size_t i = 0; i < count; i++) {
        zframe_destroy(&requests[i].route);
        zframe_destroy(&requests[i].id);
    }
    admission->waiting.count -= count;
    memmove(requests, requests + count, admission->waiting.count * sizeof(*requests));
}

void admission_close(struct admission *admission)
{
    if (!admission)
        return;
    /* Closing frees the name only later, on ZeroMQ's own thread. */
    zsock_unbind(admission->socket, ZAP_ENDPOINT);
    zsock_destroy(&admission->socket);
    forget_oldest(admission, admission->waiting.count);
    free(admission->waiting.items);
    free(admission);
}

static struct zap_request read_request(zmsg_t *message)
{
    zframe_t *frames[ZAP_FRAMES] = {zmsg_first(message)};

    for (size_t i = 1; i < ZAP_FRAMES; i++)
        frames[i] = zmsg_next(message);

    struct zap_request request = {clock_ms(), zframe_dup(frames[ZAP_ROUTE]),
                                  zframe_dup(frames[ZAP_REQUEST_ID])};
    if (zmsg_size(message) == ZAP_FRAMES && zframe_streq(frames[ZAP_MECHANISM], "CURVE") &&
        zframe_size(frames[ZAP_KEY]) == KEY_BYTES)
        zmq_z85_encode(request.key.text, zframe_data(frames[ZAP_KEY]), KEY_BYTES);
    return request;
}

void admission_gather(struct admission *admission)
{
    size_t stale = 0;

    for (zmsg_t *message; (message = zmsg_recv(admission->socket)); zmsg_destroy(&message))
        *LIST_ADD(&admission->waiting) = read_request(message);
    EACH (request, admission->waiting)
        stale += clock_ms() - request->at_ms > LINK_HANDSHAKE_MS ||
                 admission->waiting.count - stale > WAITING_MAX;
    forget_oldest(admission, stale);
}

void admission_answer(struct admission *admission, bool (*admits)(void *context, const char *key),
                      void *context)
{
    admission_gather(admission);
    EACH (request, admission->waiting) {
        const bool admitted = *request->key.text && admits(context, request->key.text);

        zsock_send(admission->socket, "fzsfsssz", request->route, "1.0", request->id,
                   admitted ? "200" : "400", admitted ? "OK" : "unknown key",
                   admitted ? request->key.text : "");
    }
    forget_oldest(admission, admission->waiting.count);
}

void *admission_socket(const struct admission *admission)
{
    return admission->socket;
}
