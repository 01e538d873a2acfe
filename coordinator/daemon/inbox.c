#include "coordinator/daemon/inbox.h"

#include <string.h>

#include "common/rerun/packed_envelope.h"

enum {
    INBOX_MESSAGES_MAX = 2048,
    INBOX_BYTES_MAX = 8 << 20,
    INBOX_RESULTS_MAX = 4096,
    INBOX_RESULT_BYTES_MAX = 32 << 20,
    UNSEALED_BYTES_MAX = 8 << 20,
    VALUES_BYTES = 1 << 20, /* What a hello, or a message with long lists, is counted as. */
    SHORT_LIST_MAX = 128,
    NAME_BYTES = 1 << 10,
    GATHERING_MESSAGES_MAX = 64, /* PostgreSQL may be waiting for the rest of its batch. */
    GATHERING_RESULTS_MAX = 8,
};

static size_t weigh(const struct message *message)
{
    const size_t listed = json_array_size(message->attempts) + json_array_size(message->paused) +
                          json_array_size(message->reasons);

    return message->data_size + json_array_size(message->hardware) * NAME_BYTES +
           message->steps.count * sizeof(struct step_report) +
           (message->slots || message->order || listed > SHORT_LIST_MAX ? VALUES_BYTES : 0);
}

static size_t count_of(const struct arrivals *queue)
{
    return queue->all.count - queue->next;
}

static void push(struct arrivals *queue, const struct arrival *arrival)
{
    queue->bytes += weigh(&arrival->message);
    *LIST_ADD(&queue->all) = *arrival;
}

static bool pop(struct arrivals *queue, struct arrival *arrival)
{
    if (count_of(queue) == 0)
        return false;
    *arrival = queue->all.items[queue->next++];
    queue->bytes -= weigh(&arrival->message);
    if (queue->next >= count_of(queue)) {
        queue->all.count = count_of(queue);
        memmove(queue->all.items, queue->all.items + queue->next,
                queue->all.count * sizeof(*arrival));
        queue->next = 0;
    }
    return true;
}

static bool is_whole(const struct message *chunk)
{
    return chunk->offset == 0 && (size_t)chunk->total == chunk->data_size;
}

/* Workers repeat a result that waits long, and each copy would make the wait longer. */
static bool waits_already(const struct arrivals *results, const struct arrival *arrival)
{
    const struct message *chunk = &arrival->message;

    for (size_t i = results->next; count_of(results) > TURN_RESULTS_MAX && i < results->all.count;
         i++) {
        const struct arrival *other = &results->all.items[i];

        if (other->message.attempt == chunk->attempt && is_whole(chunk) &&
            is_whole(&other->message) && other->message.total == chunk->total &&
            text_equal(other->sender.key.text, arrival->sender.key.text) &&
            memcmp(other->message.data, chunk->data, chunk->data_size) == 0)
            return true;
    }
    return false;
}

static bool has_room_for_results(const struct inbox *inbox)
{
    return count_of(&inbox->results) < INBOX_RESULTS_MAX &&
           inbox->results.bytes < INBOX_RESULT_BYTES_MAX;
}

static bool receive(struct inbox *inbox, struct link *link, struct arrival *arrival)
{
    struct error err;

    *arrival = (struct arrival){0};
    if (!has_room_for_results(inbox))
        return false;

    const int received = link_receive(link, &arrival->sender, &arrival->message, &err);
    if (received < 0)
        arrival->fault = xstrdup(err.text);
    if (received > 0 && arrival->message.type == MESSAGE_RESULT) {
        const struct steps steps = arrival->message.steps;

        arrival->message.steps = (struct steps){0};
        arrival->result_weight =
            envelopes_weight(arrival->message.data, arrival->message.data_size);
        if (waits_already(&inbox->results, arrival))
            message_free(&arrival->message);
        else
            push(&inbox->results, arrival);
        arrival->message = (struct message){MESSAGE_UNKNOWN, .steps = steps};
    }
    return received != 0;
}

/* Only a whole result that is awaited. Why another fails is for its turn to find. */
static struct result *unseal(const struct arrival *arrival, const struct fleet *fleet)
{
    const struct message *message = &arrival->message;
    const struct fleet_worker *worker = fleet_find(fleet, arrival->sender.key.text);
    struct error ignored;

    if (!worker || !lease_find(worker, message->attempt) || !is_whole(message))
        return NULL;

    struct result *result = xcalloc(1, sizeof(*result));
    if (result_unseal(message->data, message->data_size, &worker->signing_key, result, &ignored) ==
        0)
        return result;
    result_destroy(result);
    return NULL;
}

bool inbox_has_sealed(const struct inbox *inbox)
{
    size_t bytes = 0;

    if (inbox->tried == count_of(&inbox->results) || inbox->tried == TURN_RESULTS_MAX)
        return false;
    for (size_t i = 0; i < inbox->tried; i++)
        bytes += inbox->results.all.items[inbox->results.next + i].result_weight;
    return bytes < UNSEALED_BYTES_MAX;
}

bool inbox_has_room(const struct inbox *inbox)
{
    return count_of(&inbox->messages) < INBOX_MESSAGES_MAX &&
           inbox->messages.bytes < INBOX_BYTES_MAX && has_room_for_results(inbox);
}

void inbox_gather(struct inbox *inbox, struct link *link, const struct fleet *fleet)
{
    struct arrival arrival;

    for (int i = 0;
         i < GATHERING_MESSAGES_MAX && inbox_has_room(inbox) && receive(inbox, link, &arrival); i++)
        push(&inbox->messages, &arrival);
    for (int i = 0; i < GATHERING_RESULTS_MAX && inbox_has_sealed(inbox); i++) {
        struct arrival *result = &inbox->results.all.items[inbox->results.next + inbox->tried++];

        result->unsealed = unseal(result, fleet);
    }
}

bool inbox_take(struct inbox *inbox, struct link *link, struct arrival *arrival)
{
    return pop(&inbox->messages, arrival) || receive(inbox, link, arrival);
}

bool inbox_take_result(struct inbox *inbox, const struct fleet *fleet, struct arrival *arrival)
{
    if (!pop(&inbox->results, arrival))
        return false;
    if (inbox->tried > 0)
        inbox->tried--;
    else
        arrival->unsealed = unseal(arrival, fleet);
    return true;
}

bool inbox_is_empty(const struct inbox *inbox)
{
    return count_of(&inbox->messages) + count_of(&inbox->results) == 0;
}

void inbox_free(struct inbox *inbox)
{
    struct arrival arrival;

    while (pop(&inbox->messages, &arrival) || pop(&inbox->results, &arrival))
        arrival_free(&arrival);
    free(inbox->messages.all.items);
    free(inbox->results.all.items);
    *inbox = (struct inbox){0};
}

void arrival_free(struct arrival *arrival)
{
    message_free(&arrival->message);
    free(arrival->fault);
    result_destroy(arrival->unsealed);
}
