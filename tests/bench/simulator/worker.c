#include "tests/bench/simulator/worker.h"

#include <inttypes.h>
#include <string.h>
#include <sys/epoll.h>

#include "common/base/clock.h"
#include "common/rerun/packed_envelope.h"
#include "common/rerun/slot.h"
#include "proto/progress.h"

#define MS INT64_C(1000000)

enum {
    REPEAT_MS = 2500,
    RESEND_MS = 4000,
    SILENCE_MS = 3000,
    LINGER_MS = 1000,
    ENDED_KEPT = 64,
};

struct attempt {
    int64_t id;
    int64_t slot;
    json_t *order;
    int64_t received_ns;
    int64_t started_ns;  /* 0 while it is held. */
    int64_t finished_ns; /* 0 until its result is made. */
    int64_t length_ns;
    int64_t step; /* Of progress. */
    int64_t steps;
    int64_t sequence;
    int64_t due_ns; /* Of the next step, or of the next sending of its result. */
    struct buffer result;
    bool sent;
};

struct worker {
    struct simulation *simulation;
    int64_t number;
    struct pose pose;
    struct nonce session;
    struct link *link;
    size_t connections;
    bool joined;
    bool packs;
    int64_t heartbeat_ms;
    int64_t heard_ns;
    int64_t speak_ns; /* The next hello or heartbeat. */
    int64_t due_ns;
    bool running[SLOTS_MAX];
    int64_t free_ns[SLOTS_MAX]; /* When each slot last ended a job. */
    struct steps waiting;
    LIST(struct attempt) attempts;
    int64_t ended[ENDED_KEPT];
    size_t ended_count;
    int64_t unanswered; /* Results that it has sent. */
};

struct worker *worker_new(struct simulation *simulation, int64_t number)
{
    struct worker *worker = xcalloc(1, sizeof(*worker));

    *worker =
        (struct worker){simulation, number, pose_make(simulation->prefix, number), nonce_make()};
    /* The workers come up one after another, over one job's time. */
    worker->due_ns = clock_ns() + simulation->job_ms * MS * number / simulation->workers;
    return worker;
}

static void say(struct worker *worker, struct message message)
{
    progress_send_with(worker->link, &worker->waiting, &message);
}

static void leave_slot(struct worker *worker, struct attempt *attempt, int64_t at_ns)
{
    attempt->finished_ns = worker->free_ns[attempt->slot] = at_ns;
    worker->running[attempt->slot] = false;
}

/* Later attempts move down by one. */
static void end(struct worker *worker, struct attempt *attempt, const char *event)
{
    const int64_t now_ns = clock_ns();
    const struct buffer *result = &attempt->result;

    if (attempt->started_ns && !attempt->finished_ns)
        leave_slot(worker, attempt, now_ns);
    fprintf(worker->simulation->journal,
            "{\"event\":\"%s\",\"at_ns\":%" PRId64 ",\"worker\":\"%s\",\"slot\":%" PRId64
            ",\"attempt\":%" PRId64 ",\"received_ns\":%" PRId64 ",\"started_ns\":%" PRId64
            ",\"finished_ns\":%" PRId64 ",\"result\":\"%s\"}\n",
            event, now_ns, worker->pose.name.text, attempt->slot, attempt->id, attempt->received_ns,
            attempt->started_ns, attempt->finished_ns,
            result->size ? digest_of(result->data, result->size).text : "");
    worker->ended[worker->ended_count++ % ENDED_KEPT] = attempt->id;
    worker->unanswered -= attempt->sent;
    json_decref(attempt->order);
    buffer_free(&attempt->result);

    const struct attempt *last = &worker->attempts.items[--worker->attempts.count];
    memmove(attempt, attempt + 1, (size_t)(last - attempt) * sizeof(*attempt));
}

void worker_destroy(struct worker *worker)
{
    while (worker->attempts.count > 0)
        end(worker, worker->attempts.items, "unanswered");
    link_close(worker->link, LINGER_MS);
    free(worker->attempts.items);
    free(worker->waiting.items);
    free(worker);
}

static struct attempt *find(const struct worker *worker, int64_t id)
{
    EACH (attempt, worker->attempts)
        if (attempt->id == id)
            return attempt;
    return NULL;
}

static int take_job(struct worker *worker, json_t *order, struct error *err)
{
    const int64_t id = json_doc_integer(order, "attempt", 0);
    const int64_t slot = json_doc_integer(order, "slot", -1);

    if (slot < 0 || slot >= worker->simulation->slots)
        return FAIL(err, "attempt %" PRId64 " is for a slot that it does not have", id);
    for (size_t i = 0; i < ENDED_KEPT; i++)
        if (worker->ended[i] == id)
            return 0;
    if (!find(worker, id))
        *LIST_ADD(&worker->attempts) = (struct attempt){id, slot, json_incref(order), clock_ns()};
    return 0;
}

static void on_welcome(struct worker *worker, const struct message *welcome)
{
    const struct simulation *simulation = worker->simulation;

    if (worker->joined)
        return;
    worker->joined = true;
    worker->packs = welcome->packed;
    worker->heartbeat_ms = welcome->heartbeat_ms;
    /* Real hosts do not beat in step. */
    worker->speak_ns =
        worker->heard_ns + welcome->heartbeat_ms * MS * worker->number / simulation->workers;
    fprintf(simulation->journal,
            "{\"event\":\"welcome\",\"at_ns\":%" PRId64 ",\"worker\":\"%s\"}\n", worker->heard_ns,
            worker->pose.name.text);
}

static int on_message(struct worker *worker, const struct message *message, struct error *err)
{
    struct attempt *attempt = find(worker, message->attempt);

    worker->heard_ns = clock_ns();
    switch (message->type) {
    case MESSAGE_WELCOME:
        on_welcome(worker, message);
        break;
    case MESSAGE_REJECT:
        return FAIL(err, "it was rejected: %s", message->reason);
    case MESSAGE_REJOIN:
        worker->joined = false;
        worker->speak_ns = 0;
        break;
    case MESSAGE_JOB:
        return take_job(worker, message->order, err);
    case MESSAGE_CANCEL:
        if (attempt && !attempt->finished_ns)
            end(worker, attempt, "cancel");
        break;
    case MESSAGE_ACK:
    case MESSAGE_REFUSE:
        if (attempt) {
            worker->simulation->acknowledged += message->type == MESSAGE_ACK;
            end(worker, attempt, message_type_names[message->type]);
        }
        break;
    default:
        break;
    }
    return 0;
}

/* Returns how many messages there were. */
static int listen_to_link(struct worker *worker, struct error *err)
{
    for (int count = 0; worker->link; count++) {
        AUTO(message_free) struct message message;
        const int received = link_receive(worker->link, NULL, &message, err);

        if (received == 0)
            return count;
        if (received < 0 || on_message(worker, &message, err) < 0)
            return -1;
    }
    return 0;
}

/* Polling every link in every turn would cost more than all else, so the loop only serves to
 * learn the link's descriptor. Closing that takes it out of the epoll set. */
static int connect_to_next(struct worker *worker, struct error *err)
{
    const struct simulation *simulation = worker->simulation;
    const size_t next = worker->connections++ % simulation->endpoints.count;
    struct epoll_event event = {EPOLLIN | EPOLLET, {.ptr = worker}};
    AUTO(loop_close) struct loop loop = {0};

    link_close(worker->link, 0);
    worker->link = link_connect(simulation->endpoints.items[next], &worker->pose.link_keys,
                                simulation->coordinator_key, false, err);
    if (!worker->link)
        return -1;
    worker->joined = false;
    worker->heard_ns = clock_ns();
    worker->speak_ns = 0;
    link_watch(worker->link, true, &loop);
    if (epoll_ctl(simulation->epoll_fd, EPOLL_CTL_ADD, loop.watched.items[0].fd, &event) < 0)
        return FAIL_ERRNO(err, "cannot watch its link");
    return 0;
}

static void speak(struct worker *worker, int64_t now_ns)
{
    json_auto_t *held = json_array();
    json_auto_t *paused = json_array();

    EACH (attempt, worker->attempts)
        json_array_append_new(held, json_integer(attempt->id));
    for (int64_t i = 0; worker->simulation->stopping && i < worker->simulation->slots; i++)
        json_array_append_new(paused, json_integer(i));
    if (worker->joined) {
        say(worker, (struct message){MESSAGE_HEARTBEAT, .attempts = held, .paused = paused});
    } else {
        json_auto_t *slots = pose_slots(&worker->pose, worker->simulation->slots);

        say(worker,
            (struct message){MESSAGE_HELLO, PROTOCOL_VERSION, .session = worker->session.text,
                             .software = "simulator", .host = worker->pose.name.text,
                             .slots = slots, .attempts = held});
    }
    worker->speak_ns = now_ns + (worker->joined ? worker->heartbeat_ms : REPEAT_MS) * MS;
}

static void report(struct worker *worker, struct attempt *attempt, enum phase phase, int64_t trial)
{
    const struct simulation *simulation = worker->simulation;
    struct message progress = {MESSAGE_PROGRESS, .attempt = attempt->id, .trial = trial,
                               .sequence = ++attempt->sequence, .phase = phase_names[phase]};

    if (phase == PHASE_CASE) {
        progress.case_index = (attempt->step - 1) % (attempt->steps / POSE_TRIALS);
        progress.status = "passed";
        progress.latency_ns = (double)simulation->script.latency_ns + 0.5;
    }
    if (simulation->detail == DETAIL_CASES)
        progress_tell(worker->joined ? worker->link : NULL, &worker->waiting, &progress);
    else if (simulation->detail == DETAIL_APART)
        say(worker, progress);
}

/* A slot's clock does not wait for this process, which stands for many machines: an attempt starts
 * when it has arrived and the one before it is over. First jobs are cut to lengths that spread the
 * slots evenly over one job's time, as in a fleet that has been running for a while. */
static void start(struct worker *worker, struct attempt *attempt)
{
    const struct simulation *simulation = worker->simulation;
    const int64_t free_ns = worker->free_ns[attempt->slot];
    const json_t *record = json_array_get(json_doc_at(attempt->order, "records"), 0);
    const int64_t cases = (int64_t)json_array_size(json_doc_at(record, "cases"));

    worker->running[attempt->slot] = true;
    attempt->started_ns = free_ns > attempt->received_ns ? free_ns : attempt->received_ns;
    attempt->due_ns = attempt->started_ns;
    attempt->steps = POSE_TRIALS * (simulation->detail != DETAIL_NONE && cases > 0 ? cases : 1);
    attempt->length_ns = simulation->job_ms * MS;
    if (free_ns == 0)
        attempt->length_ns = attempt->length_ns / (simulation->workers * simulation->slots) *
                             (attempt->slot * simulation->workers + worker->number + 1);
    report(worker, attempt, PHASE_FETCHED, 0);
    report(worker, attempt, PHASE_BUILT, 0);
}

static void take_step(struct worker *worker, struct attempt *attempt)
{
    const int64_t trial_steps = attempt->steps / POSE_TRIALS;
    const int64_t trials_done = attempt->step / trial_steps;
    const bool between_trials = attempt->step % trial_steps == 0;

    if (attempt->step > 0)
        report(worker, attempt, PHASE_CASE, trials_done + !between_trials);
    if (attempt->step > 0 && between_trials)
        report(worker, attempt, PHASE_TRIAL, trials_done);
    if (attempt->step == attempt->steps) {
        leave_slot(worker, attempt, attempt->due_ns);
        pose_result(&worker->pose, &worker->simulation->script, attempt->order, &attempt->result);
        if (worker->packs)
            envelopes_pack(&attempt->result);
        return;
    }
    if (between_trials)
        report(worker, attempt, PHASE_STARTED, trials_done + 1);
    attempt->due_ns = attempt->started_ns + attempt->length_ns * ++attempt->step / attempt->steps;
}

static void deliver(struct worker *worker, const struct attempt *attempt)
{
    const struct buffer *result = &attempt->result;

    for (size_t at = 0; at < result->size; at += CHUNK_BYTES)
        say(worker,
            (struct message){MESSAGE_RESULT, .attempt = attempt->id, .offset = (int64_t)at,
                             .total = (int64_t)result->size, .data = result->data + at,
                             .data_size = result->size - at < CHUNK_BYTES ? result->size - at
                                                                          : CHUNK_BYTES});
}

static void advance(struct worker *worker, struct attempt *attempt, int64_t now_ns)
{
    if (!attempt->started_ns && worker->running[attempt->slot])
        return;
    if (!attempt->started_ns)
        start(worker, attempt);
    while (!attempt->finished_ns && attempt->due_ns <= now_ns)
        take_step(worker, attempt);
    if (attempt->finished_ns &&
        (!worker->joined || (!attempt->sent && worker->unanswered >= worker->simulation->window)))
        return;
    if (attempt->due_ns <= now_ns) {
        deliver(worker, attempt);
        worker->unanswered += !attempt->sent;
        attempt->sent = true;
        attempt->due_ns = now_ns + RESEND_MS * MS;
    }
    if (attempt->due_ns < worker->due_ns)
        worker->due_ns = attempt->due_ns;
}

/* Returns whether the worker has left. */
static bool wind_down(struct worker *worker, int64_t now_ns)
{
    for (size_t i = worker->attempts.count; i > 0; i--) {
        struct attempt *attempt = &worker->attempts.items[i - 1];

        if (attempt->finished_ns)
            continue;
        /* The heartbeat pauses the slots, or the job would come straight back. */
        if (worker->joined)
            speak(worker, now_ns);
        say(worker, (struct message){MESSAGE_RELEASE, .attempt = attempt->id,
                                     .reason = "the worker stopped"});
        end(worker, attempt, "release");
    }
    if (worker->attempts.count > 0)
        return false;
    if (worker->link)
        say(worker, (struct message){MESSAGE_BYE});
    worker->due_ns = INT64_MAX;
    return true;
}

static int act(struct worker *worker, struct error *err)
{
    const int64_t now_ns = clock_ns();

    if (worker->simulation->stopping && wind_down(worker, now_ns))
        return 0;
    if ((!worker->link || now_ns >= worker->heard_ns + SILENCE_MS * MS) &&
        connect_to_next(worker, err) < 0)
        return -1;
    if (now_ns >= worker->speak_ns)
        speak(worker, now_ns);
    worker->due_ns = worker->heard_ns + SILENCE_MS * MS;
    if (worker->speak_ns < worker->due_ns)
        worker->due_ns = worker->speak_ns;
    EACH (attempt, worker->attempts)
        advance(worker, attempt, now_ns);
    return 0;
}

int worker_serve(struct worker *worker, struct error *err)
{
    if (worker->due_ns == INT64_MAX)
        return 0;

    /* A send may swallow the descriptor's signal, so listening comes last as well as first. */
    int heard = listen_to_link(worker, err) < 0 ? -1 : 1;
    while (heard > 0) {
        if (act(worker, err) < 0)
            heard = -1;
        else
            heard = worker->due_ns == INT64_MAX ? 0 : listen_to_link(worker, err);
    }
    return heard < 0 ? FAIL_WRAP(err, "worker %s", worker->pose.name.text) : 0;
}

int64_t worker_due_ns(const struct worker *worker)
{
    return worker->due_ns;
}
