/* What the parts of the step share. */
#include "coordinator/schedule/turn.h"

struct decision *turn_add(struct turn *turn, struct decision decision)
{
    struct decision *added = LIST_ADD(&turn->decisions);

    *added = decision;
    return added;
}

bool turn_move_job(struct turn *turn, struct job *job, enum job_event event)
{
    const enum job_state from = job->state;

    if (!job_next_state(from, event, &job->state))
        return false;
    turn_add(turn, (struct decision){DECISION_MOVE_JOB,
                                     .move = {job->id, from, job->state, job->faults}});
    return true;
}

/* After an attempt of the slot has ended: the time of the one held ahead starts to run. */
static void start_next(struct turn *turn, struct fleet_worker *worker, int slot)
{
    struct lease *first = lease_first(worker, slot);

    if (!first)
        return;
    if (first->placement)
        first->placement->first = true;
    /* Or each deadline would hand the sum of all before it on to the next. */
    if (first->deadline_ms > turn->now_ms + first->allowed_ms)
        first->deadline_ms = turn->now_ms + first->allowed_ms;
}

/* A result without a trial, as after a failed build, is charged from its lease. For one that was
 * held ahead, that would hold the time of the attempts before it. */
static int64_t charged_from_ms(const struct turn *turn, const struct lease *lease,
                               enum ending ending)
{
    const struct attempt_placement *state =
        lease->started_ms || ending != ENDING_RESULT ? NULL : lease->placement;

    return state && state->ahead ? turn->now_ms - state->ran_ms : lease->started_ms;
}

/* While no leader listened, its result may have waited, and the wall clock may have stepped. */
static int64_t unwatched_charge_ms(const struct turn *turn, const struct lease *lease,
                                   enum ending ending)
{
    if (!lease->unwatched || (!lease->started_ms && ending != ENDING_RESULT))
        return 0;

    const int64_t seen_ms = lease->started_ms ? turn->now_ms - lease->started_ms : 0;
    const int64_t ms = lease->reported_ms ?: seen_ms;
    return ms < 1 ? 1 : ms < lease->allowed_ms ? ms : lease->allowed_ms;
}

void turn_end_attempt(struct turn *turn, struct fleet_worker *worker, struct lease *lease,
                      enum ending ending, const char *detail)
{
    const int slot = lease->slot;

    turn_add(turn, (struct decision){DECISION_END_ATTEMPT, worker, lease->attempt, .ending = ending,
                                     .started_ms = charged_from_ms(turn, lease, ending),
                                     .charge_ms = unwatched_charge_ms(turn, lease, ending),
                                     .text = detail ? arena_strdup(&turn->arena, detail) : NULL});
    placement_end(turn->placing, lease->attempt, ending);
    lease_remove(worker, lease);
    start_next(turn, worker, slot);
}

bool turn_derive_standing(struct turn *turn, struct record_state *record, int64_t attempt,
                          const struct review *review)
{
    const struct standing after = level_derive(&record->history);
    const bool changed =
        after.level != record->stored.level || after.disputed != record->stored.disputed;

    if (changed)
        turn_add(turn,
                 (struct decision){DECISION_SET_STANDING, .attempt = attempt, .record = record,
                                   .text = review && !review->act ? review->cause : NULL,
                                   .standing = {record->stored, after, review ? review->act : 0}});
    record->stored = after;
    return changed;
}

void turn_take_strays(struct turn *turn, const struct turn *last)
{
    EACH (stray, last->strays) {
        struct submission *submission = LIST_ADD(&turn->submissions);

        *submission = stray->submission;
        submission->bytes = arena_take(&turn->arena, xmemdup(submission->bytes, submission->size));
    }
}

void turn_free(struct turn *turn)
{
    EACH (review, turn->reviews)
        free(review->closures.items);
    free(turn->reviews.items);
    EACH (inquiry, turn->inquiries) {
        EACH (record, inquiry->records)
            free(record->history.reruns.items);
        free(inquiry->records.items);
        free(inquiry->probes.items);
    }
    free(turn->inquiries.items);
    EACH (decision, turn->decisions)
        if (decision->kind == DECISION_FOLLOW_UP)
            free(decision->follow_up.records.items);
    arena_clear(&turn->arena);
    idle_counts_free(&turn->idle);
    free(turn->started.items);
    free(turn->stopped.items);
    free(turn->submissions.items);
    free(turn->strays.items);
    free(turn->attempts.items);
    free(turn->lanes.items);
    free(turn->jobs.items);
    free(turn->decisions.items);
    *turn = (struct turn){0};
}
