#include "worker/daemon/attempts.h"

#include <inttypes.h>

#include "common/base/log.h"

enum {
    ATTEMPTS_MAX = 1024, /* Not yet spent, or with a result in the spool. */
    SPENT_KEPT = 256,    /* To know a job that comes again after its attempt has ended. */
    LISTED_MAX = 4096    /* What a heartbeat may hold. */
};

void attempts_free(struct attempts *attempts)
{
    EACH (attempt, attempts->list)
        attempt_destroy(*attempt);
    free(attempts->list.items);
}

static struct attempt *find(const struct attempts *attempts, int64_t id)
{
    EACH (attempt, attempts->list)
        if (attempt_id(*attempt) == id)
            return *attempt;
    return NULL;
}

static void insert(struct attempts *attempts, struct attempt *attempt)
{
    struct attempt **place = LIST_ADD(&attempts->list);

    for (; place > attempts->list.items && attempt_id(place[-1]) > attempt_id(attempt); place--)
        *place = place[-1];
    *place = attempt;
}

static void on_job(struct attempts *attempts, json_t *order)
{
    const int64_t id = json_doc_integer(order, "attempt", 0);
    const struct spool *spool = attempts->worker->spool;
    struct attempt *known = find(attempts, id);

    if (known)
        attempt_on_repeat(known);
    else if (spool_has(spool, id))
        return;
    else if (attempts->list.count + spool_count(spool) >= ATTEMPTS_MAX + SPENT_KEPT)
        log_warning_on(
            uplink_subject(attempts->worker->uplink, json_doc_integer(order, "job", 0), id),
            "ignored attempt %" PRId64 ": a worker holds at most %d", id, ATTEMPTS_MAX);
    else
        insert(attempts, attempt_new(attempts->worker, order));
}

void attempts_on_message(struct attempts *attempts, const struct message *message)
{
    if (message->type == MESSAGE_JOB)
        on_job(attempts, message->order);
    EACH (attempt, attempts->list) {
        if (message->type == MESSAGE_WELCOME)
            attempt_on_welcome(*attempt);
        if (message->type == MESSAGE_BLOB)
            attempt_on_blob(*attempt, message);
        if (message->type == MESSAGE_CANCEL && message->attempt == attempt_id(*attempt))
            attempt_cancel(*attempt, message->reason);
    }
}

static void forget_oldest_spent(struct attempts *attempts)
{
    size_t spent = 0;
    size_t kept = 0;

    EACH (attempt, attempts->list)
        spent += attempt_is_spent(*attempt);
    EACH (attempt, attempts->list) {
        if (spent > SPENT_KEPT && attempt_is_spent(*attempt)) {
            attempt_destroy(*attempt);
            spent--;
        } else {
            attempts->list.items[kept++] = *attempt;
        }
    }
    attempts->list.count = kept;
}

void attempts_advance(struct attempts *attempts, struct loop *loop)
{
    struct worker *worker = attempts->worker;

    EACH (slot, worker->inventory->slots) {
        worker->slots[slot->index].in_line = 0;
        worker->slots[slot->index].building_ms = 0;
    }
    builds_recount(&worker->builds, worker->modules.builds.count);
    EACH (attempt, attempts->list)
        attempt_count_build(*attempt);
    builds_start_module(&worker->builds, &worker->modules, &worker->cores->spare, loop);
    EACH (attempt, attempts->list)
        attempt_advance(*attempt, loop);
    EACH (attempt, attempts->list)
        attempt_settle(*attempt, loop);
}

void attempts_flush(struct attempts *attempts)
{
    EACH (attempt, attempts->list)
        attempt_flush(*attempt);
    forget_oldest_spent(attempts);
}

void attempts_hand_back(struct attempts *attempts, const char *reason)
{
    EACH (attempt, attempts->list)
        attempt_hand_back(*attempt, reason);
}

json_t *attempts_list_held(const struct attempts *attempts)
{
    const struct spool *spool = attempts->worker->spool;
    json_t *held = json_array();

    EACH (attempt, attempts->list)
        if (attempt_is_held(*attempt))
            json_array_append_new(held, json_integer(attempt_id(*attempt)));
    for (size_t i = 0; i < spool_count(spool) && json_array_size(held) < LISTED_MAX; i++)
        json_array_append_new(held, json_integer(spool_attempt(spool, i)));
    return held;
}

bool attempts_all(const struct attempts *attempts, bool (*holds)(const struct attempt *attempt))
{
    EACH (attempt, attempts->list)
        if (!holds(*attempt))
            return false;
    return true;
}
