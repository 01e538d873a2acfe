#include "coordinator/daemon/reception.h"

#include <inttypes.h>

#include "common/base/clock.h"
#include "common/rerun/packed_envelope.h"
#include "coordinator/daemon/announce.h"
#include "coordinator/daemon/enrolment.h"
#include "coordinator/daemon/progress_book.h"
#include "coordinator/daemon/twins.h"

enum {
    TURN_MESSAGES_MAX = 4096,
    TURN_BYTES_MAX = 32 << 20,
    TURN_LISTENING_MS_MAX = 250,

    /* One worker's share of a turn. What it repeats until it is answered is dropped beyond that. */
    SHARE_FETCHES_MAX = 16,
    SHARE_RESULTS_MAX = 64,
    HEARTBEAT_CANCELS_MAX = 128,
};

struct deferred_message {
    struct fleet_worker *worker;
    struct message message;
    const struct rows *rows;
};

struct reception {
    struct fleet *fleet;
    struct inbox inbox;
    struct peers peers;
    LIST(struct deferred_message) deferred;
    struct enrolments enrolments;
    struct progress_book progress;
    bool heard_progress; /* Since the last turn. */
    size_t turn_bytes;
};

struct reception *reception_new(struct link *link, struct fleet *fleet)
{
    struct reception *reception = xcalloc(1, sizeof(*reception));

    reception->peers.link = link;
    reception->fleet = fleet;
    return reception;
}

static void clear_deferred(struct reception *reception)
{
    EACH (entry, reception->deferred)
        message_free(&entry->message);
    reception->deferred.count = 0;
    reception->heard_progress = false;
    reception->turn_bytes = 0;
    reception->peers.turn++;
}

void reception_destroy(struct reception *reception)
{
    if (!reception)
        return;

    peers_free(&reception->peers);
    clear_deferred(reception);
    enrolments_free(&reception->enrolments);
    inbox_free(&reception->inbox);
    progress_book_free(&reception->progress);
    free(reception->deferred.items);
    free(reception);
}

static int64_t chunk_bytes(const struct message *fetch)
{
    return fetch->limit ? fetch->limit : CHUNK_BYTES;
}

/* Takes the message. */
static void defer(struct reception *reception, struct fleet_worker *worker, struct message *message)
{
    reception->turn_bytes +=
        message->type == MESSAGE_FETCH ? (size_t)chunk_bytes(message) : message->data_size;
    *LIST_ADD(&reception->deferred) = (struct deferred_message){worker, *message};
    *message = (struct message){.type = MESSAGE_UNKNOWN};
}

/* A turn stores only a worker's last message of this type. A hello may be large. */
static void defer_last(struct reception *reception, struct fleet_worker *worker,
                       struct message *message)
{
    EACH (entry, reception->deferred) {
        if (entry->worker == worker && entry->message.type == message->type) {
            const struct message earlier = entry->message;

            entry->message = *message;
            *message = earlier;
            return;
        }
    }
    defer(reception, worker, message);
}

static void learn_pauses(struct fleet *fleet, struct fleet_worker *worker,
                         const struct message *message)
{
    const size_t count = json_array_size(message->paused);

    fleet_note_end(fleet, worker, message->left_ms ? worker->heard_ms + message->left_ms : 0,
                   message->stopping);
    EACH (slot, worker->slots) {
        const int ahead = slot->ahead;
        size_t place = 0;

        while (place < count &&
               json_integer_value(json_array_get(message->paused, place)) != slot->info.index)
            place++;
        fleet_pause_slot(fleet, slot, place < count,
                         json_string_value(json_array_get(message->reasons, place)));
        fleet_set_ahead(
            slot, json_integer_value(json_array_get(message->ahead, (size_t)slot->info.index)));
        fleet->asks_for_more |= slot->ahead > ahead;
    }
}

/* A worker that has restarted has lost what it does not list. One that has only been away never
 * got it, or has handed it back unheard, and the job is not to blame for that. */
static void end_unlisted(struct fleet_worker *worker, const struct message *hello, bool restarted)
{
    EACH (lease, worker->leases) {
        if (message_lists(hello->attempts, lease->attempt))
            continue;
        if (restarted)
            lease_mark(lease, ENDING_LOST, "the worker joined again without it");
        else
            lease_mark(lease, ENDING_RELEASED, "the worker did not hold it after an outage");
    }
}

static void on_hello(struct reception *reception, struct fleet_worker *worker,
                     struct message *hello)
{
    const bool was_present = text_equal(worker->session, hello->session);
    const bool restarted = !text_equal(worker->last_session, hello->session);
    struct error err;

    if (hello->version != PROTOCOL_VERSION) {
        error_set(&err, ERROR_FAILED,
                  "the worker speaks protocol version %" PRId64
                  ", and the coordinator speaks %d; upgrade the %s",
                  hello->version, PROTOCOL_VERSION,
                  hello->version < PROTOCOL_VERSION ? "worker" : "coordinator");
        peers_reject(&reception->peers, worker, err.text);
        return;
    }
    /* A worker that has only connected anew costs neither decoding nor a write. */
    const bool is_known = was_present && json_equal(hello->slots, worker->slots_document);
    if (!is_known &&
        fleet_join(reception->fleet, worker, hello->session, hello->host, hello->slots, &err) < 0) {
        peers_reject(&reception->peers, worker, err.text);
        return;
    }
    worker->boot =
        hello->boot ? order_salted(&reception->fleet->salt, hello->boot) : (struct digest){0};
    learn_pauses(reception->fleet, worker, hello);
    if (!was_present)
        end_unlisted(worker, hello, restarted);
    if (!was_present && peers_may_log(&reception->peers, worker))
        log_info_on(peers_subject(worker), "worker %s joined with %zu slot%s", worker->name,
                    worker->slots.count, text_plural((int64_t)worker->slots.count));
    peers_tell(&reception->peers, worker,
               (struct message){MESSAGE_WELCOME, PROTOCOL_VERSION, .name = worker->name,
                                .heartbeat_ms = HEARTBEAT_MS, .packed = true,
                                .lease_ms = reception->fleet->lease_ms});
    if (!is_known)
        defer_last(reception, worker, hello);
}

static void on_heartbeat(struct reception *reception, struct fleet_worker *worker,
                         const struct message *heartbeat, int64_t now_ms)
{
    int cancels = 0;
    size_t index;
    json_t *listed;

    EACH (lease, worker->leases) {
        if (message_lists(heartbeat->attempts, lease->attempt))
            lease_renew(lease, now_ms + reception->fleet->lease_ms);
        else if (lease->offer && lease->ending == ENDING_NONE)
            peers_tell(&reception->peers, worker,
                       (struct message){MESSAGE_JOB, .order = lease->offer});
    }
    json_array_foreach (heartbeat->attempts, index, listed)
        if (json_integer_value(listed) > 0 && !lease_find(worker, json_integer_value(listed)) &&
            cancels++ < HEARTBEAT_CANCELS_MAX)
            peers_tell(&reception->peers, worker,
                       (struct message){MESSAGE_CANCEL, .attempt = json_integer_value(listed),
                                        .reason = "the attempt has ended"});
    learn_pauses(reception->fleet, worker, heartbeat);
    peers_tell(&reception->peers, worker,
               (struct message){MESSAGE_ALIVE, .stamp = heartbeat->stamp,
                                .resumes = worker->resumes,
                                .twin = twins_seen_lately(&reception->peers, worker, now_ms)});
}

static void on_result(struct reception *reception, struct fleet_worker *worker,
                      struct arrival *arrival, struct turn *turn)
{
    struct message *chunk = &arrival->message;
    struct peer *peer = peers_get(&reception->peers, worker);
    struct submission submission = {worker, chunk->attempt, ""};

    if (peer->results >= SHARE_RESULTS_MAX)
        return;
    if (chunk->offset == 0) {
        buffer_free(&peer->upload);
        peer->upload_attempt = chunk->attempt;
    }
    /* After a gap, the worker's next try starts from the beginning. */
    if (chunk->attempt != peer->upload_attempt || (size_t)chunk->offset != peer->upload.size)
        return;
    if (chunk->total > RESULT_BYTES_MAX) {
        submission.refusal = "the result is larger than the limit of 16 MiB";
    } else if (chunk->offset == 0 && (size_t)chunk->total == chunk->data_size) {
        submission.size = chunk->data_size;
        submission.bytes = chunk->data;
        submission.unsealed = arena_take_with(&turn->arena, arrival->unsealed, result_destroy);
        arena_take_with(&turn->arena, chunk->held_data, chunk->release_data);
        chunk->held_data = arrival->unsealed = NULL;
    } else {
        buffer_append(&peer->upload, chunk->data, chunk->data_size);
        if (peer->upload.size < (size_t)chunk->total)
            return;
        submission.size = peer->upload.size;
        submission.bytes = arena_take(&turn->arena, buffer_release(&peer->upload));
    }
    peer->upload_attempt = 0;
    peer->results++;
    reception->turn_bytes += envelopes_weight(submission.bytes, submission.size);
    *LIST_ADD(&turn->submissions) = submission;
}

static bool may_fetch(const struct fleet_worker *worker, const char *digest)
{
    EACH (lease, worker->leases)
        if (text_equal(lease->problem.text, digest) || text_equal(lease->solution.text, digest))
            return true;
    return false;
}

static void on_step(struct reception *reception, const struct fleet_worker *worker,
                    const struct step_report *step, struct turn *turn)
{
    struct lease *lease = lease_find(worker, step->attempt);

    if (!lease)
        return;
    reception->heard_progress = true;
    progress_book_hear(&reception->progress, lease, step, turn);
}

static void on_message(struct reception *reception, struct fleet_worker *worker,
                       struct message *message, struct turn *turn)
{
    struct lease *lease = lease_find(worker, message->attempt);

    worker->heard_ms = turn->now_ms;
    EACH (step, message->steps)
        on_step(reception, worker, step, turn);
    switch (message->type) {
    case MESSAGE_HELLO:
        on_hello(reception, worker, message);
        break;
    case MESSAGE_HEARTBEAT:
        if (worker->session)
            on_heartbeat(reception, worker, message, turn->now_ms);
        else
            peers_tell(&reception->peers, worker, (struct message){MESSAGE_REJOIN});
        break;
    case MESSAGE_FETCH:
        if (may_fetch(worker, message->digest) &&
            peers_get(&reception->peers, worker)->fetches++ < SHARE_FETCHES_MAX)
            defer(reception, worker, message);
        break;
    case MESSAGE_PROGRESS: {
        const struct step_report step = message_step(message);

        on_step(reception, worker, &step, turn);
        break;
    }
    case MESSAGE_LOG:
        if ((size_t)message->offset + message->data_size <= LOG_BYTES_MAX)
            defer(reception, worker, message);
        break;
    case MESSAGE_RELEASE:
        if (lease)
            lease_mark(lease, message->fault ? ENDING_FAULT : ENDING_RELEASED, message->reason);
        break;
    case MESSAGE_BYE:
        /* What it was offered and never took up need not wait for its lease to run out. */
        EACH (offered, worker->leases)
            if (offered->offer)
                lease_mark(offered, ENDING_RELEASED, "the worker stopped");
        if (peers_may_log(&reception->peers, worker))
            log_info_on(peers_subject(worker), "worker %s left", worker->name);
        fleet_leave(reception->fleet, worker);
        defer_last(reception, worker, message);
        break;
    case MESSAGE_RETIRE:
        defer_last(reception, worker, message);
        break;
    default:
        break;
    }
}

static void on_arrival(struct reception *reception, struct arrival *arrival, struct turn *turn)
{
    /* A connection outlasts its key by a moment, so every message is checked. */
    struct fleet_worker *worker = fleet_find(reception->fleet, arrival->sender.key.text);
    struct fleet_invitation *invitation =
        worker ? NULL : fleet_find_invitation(reception->fleet, arrival->sender.key.text);

    if (invitation) {
        enrolments_hear(&reception->enrolments, &reception->peers, reception->fleet, invitation,
                        arrival, turn->now_ms);
        return;
    }
    if (!worker || !worker->admitted) {
        link_cut(reception->peers.link, &arrival->sender.key);
        return;
    }

    const enum twin_finding twin = twins_screen(&reception->peers, worker, arrival, turn->now_ms);
    if (twin == TWIN_TO_STORE)
        defer(reception, worker, &(struct message){MESSAGE_REJECT});
    if (twin != TWIN_NONE)
        return;
    peers_learn_route(&reception->peers, worker, &arrival->sender);
    if (!arrival->fault)
        on_message(reception, worker, &arrival->message, turn);
    else if (arrival->message.type == MESSAGE_HELLO)
        peers_reject(&reception->peers, worker, arrival->fault);
    else if (peers_may_log(&reception->peers, worker))
        log_warning_on(peers_subject(worker), "dropped a message from worker %s: %s", worker->name,
                       arrival->fault);
}

/* Returns whether no message is left, or none can be taken before results have made room. */
static bool take_messages(struct reception *reception, struct turn *turn)
{
    const int64_t until_ms = clock_ms() + TURN_LISTENING_MS_MAX;
    struct arrival arrival;

    for (size_t count = 0; count < TURN_MESSAGES_MAX && reception->turn_bytes < TURN_BYTES_MAX &&
                           clock_ms() < until_ms;
         count++) {
        if (!inbox_take(&reception->inbox, reception->peers.link, &arrival))
            return true;
        on_arrival(reception, &arrival, turn);
        arrival_free(&arrival);
    }
    return false;
}

static void take_results(struct reception *reception, struct turn *turn, size_t most)
{
    struct arrival arrival;

    while (turn->submissions.count < most &&
           (turn->submissions.count == 0 || reception->turn_bytes < TURN_BYTES_MAX) &&
           inbox_take_result(&reception->inbox, reception->fleet, &arrival)) {
        struct fleet_worker *worker = fleet_find(reception->fleet, arrival.sender.key.text);

        if (worker && worker->admitted)
            on_result(reception, worker, &arrival, turn);
        arrival_free(&arrival);
    }
}

bool reception_listen(struct reception *reception, struct turn *turn, bool one_result)
{
    const bool read_all = take_messages(reception, turn) && inbox_has_room(&reception->inbox);

    take_results(reception, turn, one_result ? 1 : TURN_RESULTS_MAX);
    return read_all && inbox_is_empty(&reception->inbox);
}

bool reception_gather(struct reception *reception)
{
    inbox_gather(&reception->inbox, reception->peers.link, reception->fleet);
    return inbox_has_room(&reception->inbox);
}

bool reception_has_work(const struct reception *reception, bool gathering)
{
    return gathering ? inbox_has_sealed(&reception->inbox) : !inbox_is_empty(&reception->inbox);
}

int64_t reception_due_ms(const struct reception *reception)
{
    return reception->deferred.count + reception->enrolments.requests.count > 0
               ? 0
               : progress_book_due_ms(&reception->progress);
}

bool reception_has_progress(const struct reception *reception)
{
    return reception->heard_progress;
}

static void store_hello(const struct fleet_worker *worker, const struct message *hello,
                        struct batch *batch)
{
    /* A pilot of the first release tells only the time that it has left. */
    const char *lifetime = text_equal(hello->lifetime, "rental") ? "rental"
                           : hello->lifetime || hello->left_ms   ? "pilot"
                                                                 : NULL;

    batch_add(batch, SQL_WORKER_JOINED, P_INTEGER(worker->id), P_TEXT(worker->host.text),
              P_TEXT(hello->software), P_JSON(hello->slots), P_TEXT(hello->session),
              P_TEXT(worker->boot.text));
    batch_add(batch, SQL_WORKER_LIFETIME, P_INTEGER(worker->id), P_TEXT(lifetime),
              P_INTEGER(hello->left_ms));
}

void reception_add_deferred(struct reception *reception, const struct turn *turn,
                            struct batch *batch)
{
    EACH (entry, reception->deferred) {
        const struct message *message = &entry->message;

        if (message->type == MESSAGE_HELLO)
            store_hello(entry->worker, message, batch);
        else if (message->type == MESSAGE_BYE && !entry->worker->session)
            batch_add(batch, SQL_WORKER_LEFT, P_INTEGER(entry->worker->id));
        else if (message->type == MESSAGE_RETIRE)
            batch_add(batch, SQL_RENTALS_RETIRE, P_INTEGER(entry->worker->id));
        else if (message->type == MESSAGE_REJECT)
            batch_add(batch, SQL_WORKER_TWIN_SEEN, P_INTEGER(entry->worker->id));
        else if (message->type == MESSAGE_FETCH)
            entry->rows = batch_add(batch, SQL_TURN_BLOB_CHUNK, P_TEXT(message->digest),
                                    P_INTEGER(message->offset), P_INTEGER(chunk_bytes(message)));
        else if (message->type == MESSAGE_LOG)
            batch_add(batch, SQL_ATTEMPT_LOG_ADD, P_INTEGER(message->attempt),
                      P_INTEGER(message->offset), P_BYTES(message->data, message->data_size),
                      P_INTEGER(entry->worker->id));
    }
    enrolments_add(&reception->enrolments, batch);
    progress_book_write(&reception->progress, turn, batch);
}

static void send_blob(struct reception *reception, const struct deferred_message *entry)
{
    AUTO(buffer_free) struct buffer chunk = {0};

    rows_bytes(entry->rows, 0, "chunk", &chunk);
    peers_tell(&reception->peers, entry->worker,
               (struct message){MESSAGE_BLOB, .digest = entry->message.digest,
                                .offset = entry->message.offset,
                                .total = rows_integer(entry->rows, 0, "total"), .data = chunk.data,
                                .data_size = chunk.size});
}

void reception_answer(struct reception *reception, const struct turn *turn)
{
    announce_decisions(&reception->peers, turn);
    enrolments_answer(&reception->enrolments, reception->peers.link);
    EACH (worker, reception->fleet->workers)
        if ((*worker)->dismissal)
            peers_dismiss(&reception->peers, *worker);
    EACH (entry, reception->deferred) {
        if (entry->rows && rows_count(entry->rows) > 0)
            send_blob(reception, entry);
        /* Only now has a new slot a row for its reason. */
        reception->fleet->presence_changed |= json_array_size(entry->message.paused) > 0;
    }
    clear_deferred(reception);
}
