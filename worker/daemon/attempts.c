#include "worker/daemon/attempts.h"

#include <inttypes.h>

#include "common/base/log.h"

enum {
    ATTEMPTS_MAX = 1024, /* Not yet spent, or with a result in the spool. */
    SPENT_KEPT = 256,    /* To know a job that comes again after its attempt has ended. */
    LISTED_MAX = 4096    /* What a heartbeat may hold. */
};

void roster_free(struct roster *roster)
{
    EACH (attempt, roster->attempts)
        attempt_destroy(*attempt);
    free(roster->attempts.items);
}

static struct attempt *find(const struct roster *roster, int64_t id)
{
    EACH (attempt, roster->attempts)
        if (attempt_id(*attempt) == id)
            return *attempt;
    return NULL;
}

static void insert(struct roster *roster, struct attempt *attempt)
{
    struct attempt **place = LIST_ADD(&roster->attempts);

    for (; place > roster->attempts.items && attempt_id(place[-1]) > attempt_id(attempt); place--)
        *place = place[-1];
    *place = attempt;
}

static void on_job(struct roster *roster, json_t *order)
{
    const int64_t id = doc_integer(order, "attempt", 0);
    const struct spool *spool = roster->workshop->spool;
    struct attempt *known = find(roster, id);

    if (known)
        attempt_on_repeat(known);
    else if (spool_has(spool, id))
        return;
    else if (roster->attempts.count + spool_count(spool) >= ATTEMPTS_MAX + SPENT_KEPT)
        log_warning_on(uplink_subject(roster->workshop->uplink, doc_integer(order, "job", 0), id),
                       "ignored attempt %" PRId64 ": a worker holds at most %d", id, ATTEMPTS_MAX);
    else
        insert(roster, attempt_new(roster->workshop, order));
}

void roster_on_message(struct roster *roster, const struct message *message)
{
    if (message->type == MESSAGE_JOB)
        on_job(roster, message->order);
    EACH (attempt, roster->attempts) {
        if (message->type == MESSAGE_BLOB)
            attempt_on_blob(*attempt, message);
        if (message->type == MESSAGE_CANCEL && message->attempt == attempt_id(*attempt))
            attempt_cancel(*attempt, message->reason);
    }
}

static void forget_oldest_spent(struct roster *roster)
{
    size_t spent = 0;
    size_t kept = 0;

    EACH (attempt, roster->attempts)
        spent += attempt_is_spent(*attempt);
    EACH (attempt, roster->attempts) {
        if (spent > SPENT_KEPT && attempt_is_spent(*attempt)) {
            attempt_destroy(*attempt);
            spent--;
        } else {
            roster->attempts.items[kept++] = *attempt;
        }
    }
    roster->attempts.count = kept;
}

void roster_advance(struct roster *roster, struct loop *loop)
{
    EACH (slot, roster->workshop->inventory->slots)
        roster->workshop->stations[slot->index].in_line = 0;
    EACH (attempt, roster->attempts)
        attempt_advance(*attempt, loop);
    EACH (attempt, roster->attempts)
        attempt_settle(*attempt, loop);
}

void roster_flush(struct roster *roster)
{
    EACH (attempt, roster->attempts)
        attempt_flush(*attempt);
    forget_oldest_spent(roster);
}

void roster_hand_back(struct roster *roster, const char *reason)
{
    EACH (attempt, roster->attempts)
        attempt_hand_back(*attempt, reason);
}

json_t *roster_list_held(const struct roster *roster)
{
    const struct spool *spool = roster->workshop->spool;
    json_t *held = json_array();

    EACH (attempt, roster->attempts)
        if (!attempt_has_ended(*attempt))
            json_array_append_new(held, json_integer(attempt_id(*attempt)));
    for (size_t i = 0; i < spool_count(spool) && json_array_size(held) < LISTED_MAX; i++)
        json_array_append_new(held, json_integer(spool_attempt(spool, i)));
    return held;
}

bool roster_all(const struct roster *roster, bool (*holds)(const struct attempt *attempt))
{
    EACH (attempt, roster->attempts)
        if (!holds(*attempt))
            return false;
    return true;
}
