/* The part of the step that makes an attempt of a job. */
#include "coordinator/schedule/grant.h"

#include <inttypes.h>

#include "coordinator/evidence/order_nonce.h"

static struct nonce draw_nonce(const struct nonce *seed, int64_t attempt)
{
    char number[24];
    struct nonce nonce;

    TEXT_FORMAT(number, "%" PRId64, attempt);
    const struct digest drawn = order_salted(seed, number);
    TEXT_COPY(nonce.text, digest_hex(&drawn));
    return nonce;
}

static void order_chosen_records(const struct job *job, struct order *order)
{
    EACH (record, job->records) {
        if (!record->chosen)
            continue;
        order_add_record(order, &record->order);
        record->state->leased_now = true;
    }
}

static void destroy_order(void *order)
{
    order_free(order);
    free(order);
}

int64_t grant_job(struct turn *turn, struct fleet *fleet, struct job *job,
                  const struct vacancy *vacancy)
{
    struct order *order = arena_take_with(&turn->arena, xcalloc(1, sizeof(*order)), destroy_order);
    struct attempt_placement *state =
        placement_lease(turn->placing, vacancy->worker, job, ++fleet->last_attempt);

    *order = job_order(job);
    order_chosen_records(job, order);
    state->cases = job_count_cases(job);
    state->past_duration = job->past_duration;
    state->ahead = vacancy->deadline_ms != 0;
    state->first = !state->ahead;
    turn_move_job(turn, job, EVENT_LEASED);
    order->attempt = state->attempt;
    order->nonce = draw_nonce(&turn->seed, order->attempt);
    order_nonce_seal(order,
                     &(struct order_holder){&vacancy->worker->signing_key, &vacancy->worker->host,
                                            &vacancy->slot->device},
                     &fleet->secret);
    order->salt = fleet->salt;
    order->slot = vacancy->slot->info.index;

    /* An attempt that waits has all its own time, however long the one before it takes. */
    const int64_t allowed_ms = duration_allowed_ms(state->cases);
    order->deadline_ms = allowed_ms;
    if (vacancy->deadline_ms > turn->now_ms)
        order->deadline_ms += vacancy->deadline_ms - turn->now_ms;

    json_t *encoded = arena_take_json(&turn->arena, order_encode(order));
    *LIST_ADD(&vacancy->worker->leases) = (struct lease){
        .attempt = order->attempt,
        .job = job->id,
        .faults = job->faults,
        .slot = order->slot,
        .device = vacancy->slot->device,
        .problem = job->problem,
        .solution = job->solution,
        .expires_ms = turn->now_ms + fleet->lease_ms,
        .deadline_ms = turn->now_ms + order->deadline_ms,
        .allowed_ms = allowed_ms,
        .offer = json_incref(encoded),
        .placement = state,
        .facts = leased_job_new(job, &order->nonce, &vacancy->worker->host),
    };
    turn_add(turn, (struct decision){DECISION_LEASE, vacancy->worker, order->attempt, job,
                                     .lease = {order, encoded,
                                               fleet_witness(vacancy->worker, vacancy->slot),
                                               allowed_ms}});
    return turn->now_ms + order->deadline_ms;
}
