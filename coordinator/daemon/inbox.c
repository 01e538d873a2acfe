#include "coordinator/daemon/inbox.h"

enum {
    INBOX_MESSAGES_MAX = 1024,
    INBOX_BYTES_MAX = 8 << 20,
    VALUES_BYTES = 1 << 20, /* What a hello, or a message with long lists, is counted as. */
    SHORT_LIST_MAX = 128,
    GATHERING_MESSAGES_MAX = 4, /* PostgreSQL may be waiting for the rest of its batch. */
};

static bool receive(struct link *link, struct arrival *arrival)
{
    struct error err;

    *arrival = (struct arrival){0};

    const int received = link_receive(link, &arrival->sender, &arrival->message, &err);
    if (received < 0)
        arrival->fault = xstrdup(err.text);
    return received != 0;
}

/* Only a whole result that is awaited. Why another fails is for its turn to find. */
static struct result *unseal(const struct arrival *arrival, const struct fleet *fleet)
{
    const struct message *message = &arrival->message;
    const struct worker *worker = fleet_find(fleet, arrival->sender.key.text);
    struct error ignored;

    if (arrival->fault || !worker || !lease_find(worker, message->attempt) ||
        message->offset != 0 || (size_t)message->total != message->data_size)
        return NULL;

    struct result *result = xcalloc(1, sizeof(*result));
    if (result_unseal(message->data, message->data_size, &worker->signing_key, result, &ignored) ==
        0)
        return result;
    result_destroy(result);
    return NULL;
}

static size_t weigh(const struct message *message)
{
    const size_t listed = json_array_size(message->attempts) + json_array_size(message->paused) +
                          json_array_size(message->reasons);

    return message->data_size +
           (message->slots || message->order || listed > SHORT_LIST_MAX ? VALUES_BYTES : 0);
}

static bool has_room(const struct inbox *inbox)
{
    return inbox->arrivals.count < INBOX_MESSAGES_MAX && inbox->bytes < INBOX_BYTES_MAX &&
           inbox->results < TURN_RESULTS_MAX;
}

bool inbox_gather(struct inbox *inbox, struct link *link, const struct fleet *fleet)
{
    struct arrival arrival;

    for (int i = 0; i < GATHERING_MESSAGES_MAX && has_room(inbox) && receive(link, &arrival); i++) {
        if (arrival.message.type == MESSAGE_RESULT) {
            arrival.unsealed = unseal(&arrival, fleet);
            inbox->results++;
        }
        inbox->bytes += weigh(&arrival.message);
        *LIST_ADD(&inbox->arrivals) = arrival;
    }
    return has_room(inbox);
}

bool inbox_take(struct inbox *inbox, struct link *link, struct arrival *arrival)
{
    if (inbox->arrivals.count == 0)
        return receive(link, arrival);
    *arrival = inbox->arrivals.items[inbox->next++];
    if (inbox->next == inbox->arrivals.count)
        inbox_free(inbox);
    return true;
}

void inbox_free(struct inbox *inbox)
{
    while (inbox->next < inbox->arrivals.count)
        arrival_free(&inbox->arrivals.items[inbox->next++]);
    free(inbox->arrivals.items);
    *inbox = (struct inbox){0};
}

void arrival_free(struct arrival *arrival)
{
    message_free(&arrival->message);
    free(arrival->fault);
    result_destroy(arrival->unsealed);
}
