#include "coordinator/daemon/activity.h"

static bool a_slot_fits_a_queued_job(const struct turn *turn, const struct fleet *fleet)
{
    EACH (worker, fleet->workers) {
        const struct worker_placement *state = placement_worker(turn->placing, *worker);

        EACH (lane, turn->lanes)
            EACH (slot, (*worker)->slots)
                if ((*lane)->open &&
                    placement_suits(placement_lane(turn->placing, *lane), state, *worker, slot))
                    return true;
    }
    return false;
}

void activity_count(struct leader_activity *activity, const struct turn *turn,
                    const struct fleet *fleet, bool progressed)
{
    activity->turns++;
    EACH (decision, turn->decisions) {
        activity->leases += decision->kind == DECISION_LEASE;
        activity->results_accepted += decision->kind == DECISION_ACCEPT_RESULT;
        activity->results_refused += decision->kind == DECISION_REFUSE_RESULT;
        activity->disputes += decision->kind == DECISION_SET_STANDING &&
                              decision->standing.after.disputed &&
                              !decision->standing.before.disputed;
        if (decision->kind == DECISION_END_ATTEMPT)
            activity->endings[decision->ending]++;
    }
    if (turn->decisions.count > 0 || progressed || !a_slot_fits_a_queued_job(turn, fleet))
        activity->moved_ms = turn->now_ms;
    activity->stalled_ms = turn->now_ms - activity->moved_ms;
}
