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
    struct lease *first = NULL;

    EACH (lease, worker->leases)
        if (lease->slot == slot && (!first || lease->attempt < first->attempt))
            first = lease;

    struct attempt_placement *state =
        first ? placement_attempt(turn->placing, first->attempt) : NULL;
    if (!state || state->first)
        return;
    state->first = true;
    /* Or each deadline would hand the sum of all before it on to the next. */
    if (first->deadline_ms > turn->now_ms + state->allowed_ms)
        first->deadline_ms = turn->now_ms + state->allowed_ms;
}

void turn_end_attempt(struct turn *turn, struct fleet_worker *worker, struct lease *lease,
                      enum ending ending, const char *detail)
{
    const int slot = lease->slot;

    turn_add(turn, (struct decision){DECISION_END_ATTEMPT, worker, lease->attempt, .ending = ending,
                                     .text = detail ? arena_strdup(&turn->arena, detail) : NULL});
    placement_end(turn->placing, lease->attempt, ending);
    lease_remove(worker, lease);
    start_next(turn, worker, slot);
}

void turn_derive_standing(struct turn *turn, struct record_state *record, int64_t attempt,
                          int64_t act)
{
    const struct standing after = level_derive(&record->history);

    if (after.level != record->stored.level || after.disputed != record->stored.disputed)
        turn_add(turn,
                 (struct decision){DECISION_SET_STANDING, .attempt = attempt, .record = record,
                                   .standing = {record->stored, after, act}});
    record->stored = after;
}

/* The follow-up that this turn makes for the job and the witness, started if there is none. */
static struct decision *follow_up(struct turn *turn, const struct job *job,
                                  const struct witness *unlike, const struct digest *avoid_device)
{
    EACH (decision, turn->decisions)
        if (decision->kind == DECISION_FOLLOW_UP && decision->job == job &&
            witness_equal(&decision->follow_up.unlike, unlike))
            return decision;
    job->lane->follow_ups++;
    return turn_add(turn, (struct decision){DECISION_FOLLOW_UP, .job = job,
                                            .follow_up = {{0}, *unlike, *avoid_device}});
}

static void add_to_follow_up(struct decision *decision, const struct job_record *record)
{
    *LIST_ADD(&decision->follow_up.records) = record->order;
}

/* NULL while the campaign has more to do about the record. */
static const char *outcome_of(const struct job *job, const struct job_record *record,
                              struct witness *unlike)
{
    const enum next_step step =
        level_next_step(&record->state->history, job->lane->campaign, job->lane->target, unlike);

    if (step != STEP_RERUN)
        return next_step_names[step];
    if (record->state->withdrawn)
        return "withdrawn";
    if (job->removed)
        return "removed";
    return record->contradicted ? "contradicted" : NULL;
}

void turn_route_records(struct turn *turn, struct job *job, bool keep,
                        const struct digest *avoid_device)
{
    EACH (record, job->records) {
        struct witness unlike;

        if (!record->open)
            continue;

        const char *outcome = outcome_of(job, record, &unlike);
        if (outcome)
            turn_add(turn, (struct decision){DECISION_CLOSE_RECORD, .job = job,
                                             .record = record->state, .text = outcome});
        else if (!keep || !witness_equal(&unlike, &job->lane->unlike))
            add_to_follow_up(follow_up(turn, job, &unlike, avoid_device), record);
        else
            continue;
        record->open = false;
    }
}

void turn_free(struct turn *turn)
{
    EACH (review, turn->reviews)
        free(review->closures.items);
    free(turn->reviews.items);
    EACH (decision, turn->decisions)
        if (decision->kind == DECISION_FOLLOW_UP)
            free(decision->follow_up.records.items);
    arena_clear(&turn->arena);
    free(turn->started.items);
    free(turn->stopped.items);
    free(turn->submissions.items);
    free(turn->attempts.items);
    free(turn->lanes.items);
    free(turn->jobs.items);
    free(turn->decisions.items);
    *turn = (struct turn){0};
}
