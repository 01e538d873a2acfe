/* The part of the step that follows an act, an import, a proof or a doubt. */
#include "coordinator/schedule/turn.h"

void review_record(struct turn *turn, const struct review *review)
{
    struct history *history = &review->record->history;

    fleet_mark_history(turn->fleet, history);
    turn_derive_standing(turn, review->record, 0, review);
    EACH (closure, review->closures) {
        const struct outlook outlook = {
            closure->campaign, closure->target,
            doubts_have_problem(&turn->fleet->doubts, &closure->problem_key, closure->package),
            .paired = closure->paired};
        const enum next_step step = next_step_of(history, &outlook).step;
        const char *outcome = next_step_names[step];

        /* After a lapse, a campaign that has stopped spends nothing until an operator retries it.
         */
        if (step == STEP_RERUN)
            outcome =
                review->cause && !text_equal(closure->outcome, "reopened") ? NULL : "reopened";
        if (!text_equal(outcome, closure->outcome))
            turn_add(turn, (struct decision){DECISION_REVISE_OUTCOME, .record = review->record,
                                             .text = outcome, .campaign = closure->campaign});
    }
}
