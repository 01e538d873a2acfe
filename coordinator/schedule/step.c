/* The order of the step's parts. */
#include "coordinator/ranking/rounds.h"
#include "coordinator/schedule/idle.h"
#include "coordinator/schedule/trust.h"

void turn_decide(struct turn *turn, struct fleet *fleet)
{
    turn->fleet = fleet;
    idle_count_turn(turn);
    placement_advance(turn->placing, fleet, turn->now_ms);
    EACH (attempt, turn->started)
        placement_start(turn->placing, *attempt);
    EACH (stray, turn->strays)
        trust_note_attempt(turn, stray->device, stray->submission.attempt);
    EACH (inquiry, turn->inquiries) {
        if (!inquiry->of_pairing)
            trust_answer(turn, inquiry);
        else if (inquiry->pairing)
            rounds_answer(turn, inquiry->pairing);
    }
    EACH (entry, turn->jobs) {
        struct job *job = *entry;

        job->problem_key =
            problem_key(&job->problem, &job->lane->profile.digest, job->lane->need.product);
        EACH (record, job->records)
            fleet_mark_history(fleet, &record->state->history);
    }
    EACH (review, turn->reviews)
        review_record(turn, review);
    /* Results come before endings: one that arrived with its worker's goodbye still ends its job.
     */
    EACH (submission, turn->submissions)
        settle_submission(turn, submission);
    retry_ended_attempts(turn, fleet);
    place_jobs(turn, fleet);
}
