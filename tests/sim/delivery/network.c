#include "tests/sim/delivery/network.h"

#include "tests/sim/delivery/checks.h"
#include "tests/sim/delivery/coordinators.h"
#include "tests/sim/delivery/fixtures.h"
#include "tests/sim/delivery/tally.h"
#include "tests/sim/delivery/workers.h"

struct packet {
    struct packet *next;
    int64_t due_ms;
    bool upward;
    int worker;
    int coordinator;
    uint8_t socket;
    struct message message;
};

struct link {
    int coordinator;
    bool (*admits)(void *context, const char *key);
    void *context;
    bool deferring;
    bool watched;
    int admitted[WORKERS_MAX]; /* The newest socket of each that was, or 0. */
    struct packet *inbox;
};

struct way {
    int64_t cut_until_ms;
    int64_t last_ms; /* Nothing arrives before what was sent earlier, unless that is the fault. */
};

static struct network {
    struct packet *flying; /* The next to arrive is first. */
    struct link *links[COORDINATORS_MAX];
    uint8_t sockets[WORKERS_MAX];
    int targets[WORKERS_MAX];
    struct way ways[WORKERS_MAX][COORDINATORS_MAX][2];
} network;

static struct message copy_message(const struct message *message)
{
    json_t *const held[] = {message->slots, message->order, message->attempts, message->paused,
                            message->ahead};
    struct message copy = *message;

    copy.held_document = NULL;
    for (size_t i = 0; i < COUNT_OF(held); i++) {
        if (held[i] && !copy.held_document)
            copy.held_document = json_array();
        if (held[i])
            json_array_append(copy.held_document, held[i]);
    }
    copy.data = copy.held_data = message->data ? xmemdup(message->data, message->data_size) : NULL;
    copy.release_data = free;
    return copy;
}

static void enqueue(struct packet **queue, struct packet *packet)
{
    while (*queue && (*queue)->due_ms <= packet->due_ms)
        queue = &(*queue)->next;
    packet->next = *queue;
    *queue = packet;
}

static struct packet *dequeue(struct packet **queue)
{
    struct packet *packet = *queue;

    *queue = packet->next;
    return packet;
}

static void discard(struct packet *packet)
{
    message_free(&packet->message);
    free(packet);
}

static bool mishap(enum tally what)
{
    if (!world.faulty || !chance(world.loss_permille))
        return false;
    tally(what);
    return true;
}

static void post(struct packet packet)
{
    struct way *way = &network.ways[packet.worker][packet.coordinator][packet.upward];

    if (world.now_ms < way->cut_until_ms || mishap(TALLY_LOSS))
        return;
    for (int copies = mishap(TALLY_REPEAT) ? 2 : 1; copies > 0; copies--) {
        struct packet *flying = xmemdup(&packet, sizeof(packet));

        flying->message = copy_message(&packet.message);
        flying->due_ms = world.now_ms + draw_between(1, 10);
        if (mishap(TALLY_REORDER))
            flying->due_ms += draw(chance(300) ? 8000 : 300);
        else if (flying->due_ms < way->last_ms)
            flying->due_ms = way->last_ms;
        else
            way->last_ms = flying->due_ms;
        enqueue(&network.flying, flying);
    }
}

void network_start(void)
{
    network = (struct network){0};
}

void network_stop(void)
{
    while (network.flying)
        discard(dequeue(&network.flying));
}

int64_t network_due_ms(void)
{
    return network.flying ? network.flying->due_ms : NEVER;
}

void network_step(void)
{
    struct packet *packet = dequeue(&network.flying);
    struct link *link = network.links[packet->coordinator];

    TRACE("w%d %s c%d: %s %d", packet->worker + 1, packet->upward ? "->" : "<-",
          packet->coordinator + 1, message_type_names[packet->message.type],
          (int)json_doc_integer(packet->message.order, "attempt", packet->message.attempt));
    if (packet->upward && link) {
        enqueue(&link->inbox, packet);
        if (link->watched)
            coordinator_wake(link->coordinator);
        return;
    }
    if (!packet->upward && packet->socket == network.sockets[packet->worker])
        worker_receive(packet->worker, &packet->message);
    discard(packet);
}

void network_connect(int worker, int coordinator)
{
    network.sockets[worker] = (uint8_t)(network.sockets[worker] % UINT8_MAX + 1);
    network.targets[worker] = coordinator;
}

void network_send(int worker, struct message message)
{
    post((struct packet){.upward = true,
                         .worker = worker,
                         .coordinator = network.targets[worker],
                         .socket = network.sockets[worker],
                         .message = message});
}

void network_cut(int worker, int coordinator, int64_t span_ms)
{
    const int spared = draw(4);

    for (int i = 0; i < COORDINATORS_MAX; i++)
        for (int upward = 0; upward < 2; upward++)
            if ((coordinator < 0 || coordinator == i) && upward != spared)
                network.ways[worker][i][upward].cut_until_ms = world.now_ms + span_ms;
}

/* The double of link.h. */

bool link_key_is_valid(const char *text)
{
    return *text;
}

bool route_equal(const struct route *a, const struct route *b)
{
    return a->size == b->size && a->bytes[0] == b->bytes[0] && a->bytes[1] == b->bytes[1];
}

struct link *link_listen(const struct strings *endpoints, const struct link_keys *keys,
                         bool (*admits)(void *context, const char *key), void *context,
                         struct error *err)
{
    struct link *link = xcalloc(1, sizeof(*link));

    (void)endpoints, (void)keys, (void)err;
    *link = (struct link){coordinator_running(), admits, context};
    return network.links[link->coordinator] = link;
}

void link_close(struct link *link, int linger_ms)
{
    (void)linger_ms;
    while (link->inbox)
        discard(dequeue(&link->inbox));
    network.links[link->coordinator] = NULL;
    free(link);
}

const char *link_endpoint(const struct link *link)
{
    (void)link;
    return "the model network";
}

/* A socket is admitted with its first message. */
void link_admit(struct link *link)
{
    link->deferring = false;
}

void link_defer(struct link *link)
{
    for (struct packet **place = &link->inbox; *place;) {
        if ((*place)->socket <= link->admitted[(*place)->worker] ||
            (*place)->socket != network.sockets[(*place)->worker])
            discard(dequeue(place));
        else
            place = &(*place)->next;
    }
    link->deferring = true;
}

/* It takes a second, so the leader must do without. */
void link_cut(struct link *link, const struct link_key *key)
{
    (void)link, (void)key;
}

void link_watch(struct link *link, bool for_messages, struct loop *loop)
{
    link->watched = for_messages && !link->deferring;
    if (link->watched && link->inbox)
        loop_wake_now(loop);
}

/* What waited in a socket that closed before it was admitted never arrives. */
static bool is_admitted(struct link *link, const struct packet *packet)
{
    int *admitted = &link->admitted[packet->worker];

    if (packet->socket > *admitted && packet->socket == network.sockets[packet->worker] &&
        link->admits(link->context, fixtures.names[packet->worker]))
        *admitted = packet->socket;
    return packet->socket <= *admitted;
}

int link_receive(struct link *link, struct sender *sender, struct message *message,
                 struct error *err)
{
    (void)err;
    *message = (struct message){.type = MESSAGE_UNKNOWN};
    while (link->inbox && !is_admitted(link, link->inbox))
        discard(dequeue(&link->inbox));
    if (!link->inbox)
        return 0;

    AUTO_FREE struct packet *packet = dequeue(&link->inbox);
    *sender = (struct sender){.route = {2, {(uint8_t)packet->worker, packet->socket}}};
    TEXT_COPY(sender->key.text, fixtures.names[packet->worker]);
    *message = packet->message;
    return 1;
}

bool link_send(struct link *link, const struct route *route, const struct message *message)
{
    const int worker = route->bytes[0];

    if (route->size == 0)
        return false;
    check_message(worker, message);
    if (route->bytes[1] != network.sockets[worker])
        return false;

    struct packet packet = {.worker = worker,
                            .coordinator = link->coordinator,
                            .socket = route->bytes[1],
                            .message = *message};
    if (message->type == MESSAGE_BLOB)
        packet.message.digest = fixtures.packages[fixtures_package(message->digest)].text;
    packet.message.reason = packet.message.name = NULL;
    post(packet);
    return true;
}
