/* The part of the step that takes a result in, or refuses it. */
#include "coordinator/schedule/trust.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "common/rerun/packed_envelope.h"
#include "coordinator/evidence/order_nonce.h"

static void refuse(struct turn *turn, const struct submission *submission,
                   const struct digest *digest, const char *reason)
{
    struct lease *lease = lease_find(submission->worker, submission->attempt);
    const char *clean = arena_take(&turn->arena, text_clean(reason, strlen(reason), ""));

    turn_add(turn, (struct decision){DECISION_REFUSE_RESULT, submission->worker,
                                     submission->attempt, .text = clean, .result = *digest});
    if (lease)
        lease_mark(lease, ENDING_REFUSED, clean);
}

static struct answered_attempt *find_attempt(const struct turn *turn,
                                             const struct submission *submission)
{
    EACH (attempt, turn->attempts)
        if (attempt->id == submission->attempt && attempt->witness.worker == submission->worker->id)
            return attempt;
    return NULL;
}

static const struct result *open_result(struct turn *turn, const struct fleet *fleet,
                                        const struct submission *submission,
                                        const struct answered_attempt *attempt, struct error *err)
{
    const struct job *job = attempt->job;
    const struct public_key *key = &submission->worker->signing_key;
    const struct result *unsealed = submission->unsealed;
    AUTO(order_free) struct order order = job_order(job);

    order.attempt = submission->signed_attempt ?: attempt->id;
    order.nonce = attempt->nonce;
    order.salt = fleet->salt;
    EACH (record, job->records)
        if (text_list_has(attempt->records, record->order.record.text))
            order_add_record(&order, &record->order);
    /* The worker's keys may have been rotated since. */
    if (unsealed && memcmp(unsealed->signer.bytes, key->bytes, sizeof(key->bytes)) == 0)
        return result_check(unsealed, &order, err) < 0 ? NULL : unsealed;

    struct result *result =
        arena_take_with(&turn->arena, xcalloc(1, sizeof(*result)), result_destroy);
    return result_open(submission->bytes, submission->size, &order, key, result, err) < 0 ? NULL
                                                                                          : result;
}

static struct record_state *count_rerun(struct turn *turn, const struct submission *submission,
                                        const struct answered_attempt *attempt,
                                        const struct signed_rerun *signed_rerun)
{
    const struct job *job = attempt->job;
    double *cases_ns =
        arena_calloc(&turn->arena, signed_rerun->rerun.outcome.timings.cases.count, sizeof(double));
    struct judgement *judgement = arena_calloc(&turn->arena, 1, sizeof(*judgement));
    const struct job_record *found = NULL;

    EACH (member, job->records)
        if (digest_equal(&member->order.record, &signed_rerun->rerun.record))
            found = member;
    assert(found);

    const struct verdict_request request = {
        &job->lane->profile,     &job->lane->need, attempt->witness.host,
        attempt->witness.device, cases_ns,         found->published_error};
    struct record_state *record = found->state;
    *judgement = verdict_judge(&signed_rerun->rerun, &request, record->claimed_ns);
    if (found->contradicted) {
        judgement->verdict = VERDICT_INCOMPARABLE;
        TEXT_COPY(judgement->reason, "the vouched code contradicts the record's source digest");
    }

    const struct rerun *rerun = &signed_rerun->rerun;
    struct evidence *evidence = LIST_ADD(&record->history.reruns);
    *evidence = (struct evidence){
        .verdict = judgement->verdict,
        .valid = !found->wrong_profile && !job->removed &&
                 fleet_accepts_sandbox(submission->worker, &rerun->slot),
        .campaign = job->lane->campaign,
        .witness = attempt->witness,
        .other_software = need_has_other_software(&job->lane->need, &rerun->slot),
        .refused = rerun->outcome.refused,
        .attempt = attempt->id,
        .problem_key = job->problem_key,
        .package = job->package,
        .status = rerun->outcome.status,
        .measured_ns = judgement->estimate.measured_ns,
        .band = job->lane->profile.band,
    };
    evidence->witness.boot = rerun->boot;
    evidence->witness.owner = submission->worker->owner;
    fleet_mark_history(turn->fleet, &record->history);
    turn_add(turn, (struct decision){
                       DECISION_STORE_RERUN, submission->worker, attempt->id, job, record,
                       .rerun = {signed_rerun, judgement, cases_ns, evidence->other_software}});

    const bool was_verified = record->stored.level == LEVEL_VERIFIED && !record->stored.disputed;
    /* No campaign is waiting for a check of a device, so any that it concerns must be told. */
    if (turn_derive_standing(turn, record, attempt->id, NULL) &&
        lane_route_checks_a_device(&job->lane->route))
        turn_add(turn, (struct decision){DECISION_ASK_REVIEW, .record = record,
                                         .only_rose = was_verified &&
                                                      record->stored.level == LEVEL_REPLICATED &&
                                                      !record->stored.disputed});
    return record;
}

static int64_t reported_ms(const struct result *result)
{
    double seconds = 0;

    EACH (entry, result->reruns)
        seconds += phases_total(&entry->rerun.phases);
    return llround(1000 * fmin(seconds, INT32_MAX));
}

/* Ends the job's live attempt: this one, or the retry that a late result has overtaken. */
static void end_live_attempt(struct turn *turn, struct fleet *fleet, struct fleet_worker *sender,
                             const struct answered_attempt *attempt, const struct result *result)
{
    struct lease *own = lease_find(sender, attempt->id);

    if (own) {
        own->reported_ms = reported_ms(result);
        turn_end_attempt(turn, sender, own, ENDING_RESULT, NULL);
        return;
    }
    EACH (worker, fleet->workers) {
        EACH (lease, (*worker)->leases) {
            if (lease->job == attempt->job->id) {
                turn_end_attempt(turn, *worker, lease, ENDING_SUPERSEDED,
                                 "an earlier attempt delivered its result");
                return;
            }
        }
    }
}

static void accept(struct turn *turn, struct fleet *fleet, const struct submission *submission,
                   struct answered_attempt *attempt, const struct result *result)
{
    struct record_states rerun = {0};

    if (submission->signed_attempt)
        trust_note_lease(turn, devices_find(fleet->devices, &attempt->witness.device),
                         &attempt->job->lane->need);
    turn_add(turn, (struct decision){DECISION_ACCEPT_RESULT, submission->worker, attempt->id,
                                     .result = attempt->result});
    EACH (signed_rerun, result->reruns)
        *LIST_ADD(&rerun) = count_rerun(turn, submission, attempt, signed_rerun);
    trust_hear_result(turn, attempt->job, &rerun);
    free(rerun.items);
    end_live_attempt(turn, fleet, submission->worker, attempt, result);
    if (turn_move_job(turn, attempt->job, EVENT_RESULT_STORED))
        turn_route_records(turn, attempt->job, false, &attempt->witness.device);
}

/* A worker that was upgraded before it heard the answer packs what it had sent plain. */
static bool is_stored_result(const struct answered_attempt *attempt,
                             const struct submission *submission, const struct digest *digest)
{
    AUTO(buffer_free) struct buffer lines = {0};
    struct error ignored;

    if (!*attempt->result.text || digest_equal(&attempt->result, digest))
        return *attempt->result.text;
    if (!envelope_is_packed(submission->bytes, submission->size) ||
        envelopes_unpack(submission->bytes, submission->size, &lines, &ignored) < 0)
        return false;
    return text_equal(attempt->result.text, digest_of(lines.data, lines.size).text);
}

/* If the attempt is known, the restored database has given its number out again. */
static bool keep_if_stray(struct turn *turn, const struct submission *submission,
                          const struct answered_attempt *attempt)
{
    struct result *result =
        arena_take_with(&turn->arena, xcalloc(1, sizeof(*result)), result_destroy);
    struct lease *lease = lease_find(submission->worker, submission->attempt);
    struct error ignored;

    if (result_unseal(submission->bytes, submission->size, &submission->worker->signing_key, result,
                      &ignored) < 0 ||
        !order_nonce_holds(result, submission->attempt, &turn->fleet->secret) ||
        (attempt && text_equal(attempt->nonce.text, result->reruns.items[0].rerun.nonce.text)))
        return false;
    turn_add(turn, (struct decision){DECISION_KEEP_STRAY, submission->worker, submission->attempt,
                                     .stray = result});
    if (lease)
        lease_mark(lease, ENDING_RELEASED, "the worker held a result with its number");
    return true;
}

/* Returns NULL if the result is taken, and else why not. */
static const char *answer(struct turn *turn, const struct submission *submission,
                          struct answered_attempt *attempt, const struct digest *digest,
                          struct error *err)
{
    if (!attempt)
        return "this worker has no such attempt";
    if (is_stored_result(attempt, submission, digest)) {
        turn_add(turn, (struct decision){DECISION_ACCEPT_AGAIN, submission->worker, attempt->id});
        return NULL;
    }
    if (*attempt->result.text)
        return "the attempt has another result already";
    if (attempt->refused)
        return "an earlier result of this attempt was refused";

    const struct result *result = open_result(turn, turn->fleet, submission, attempt, err);
    if (!result)
        return err->text;
    attempt->result = *digest;
    accept(turn, turn->fleet, submission, attempt, result);
    return NULL;
}

void settle_submission(struct turn *turn, const struct submission *submission)
{
    const struct digest digest = digest_of(submission->bytes, submission->size);
    struct answered_attempt *attempt = find_attempt(turn, submission);
    const char *refusal = submission->refusal;
    struct error err;

    /* A stray was acknowledged while its worker was admitted. */
    if (!refusal && !submission->worker->admitted &&
        (!submission->signed_attempt || submission->worker->revoked))
        refusal = "this worker is no longer admitted";
    if (refusal) {
        refuse(turn, submission, &digest, refusal);
    } else if ((refusal = answer(turn, submission, attempt, &digest, &err)) &&
               !keep_if_stray(turn, submission, attempt)) {
        if (attempt)
            attempt->refused = true;
        refuse(turn, submission, &digest, refusal);
    }
}
