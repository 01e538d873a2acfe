#include "coordinator/ranking/rounds.h"

static void destroy_ranking(void *ranking)
{
    ranking_free(ranking);
    free(ranking);
}

/* Each job of a round asks, and so may each member's review. */
static bool is_answered(const struct turn *turn, const struct pairing *pairing)
{
    EACH (decision, turn->decisions)
        if (decision->kind == DECISION_RANK_GROUP && decision->ranked.pairing->id == pairing->id &&
            (decision->ranked.pairing->due || !pairing->due))
            return true;
    return false;
}

void rounds_answer(struct turn *turn, const struct pairing *pairing)
{
    if (is_answered(turn, pairing))
        return;

    struct ranking *ranking =
        arena_take_with(&turn->arena, xcalloc(1, sizeof(*ranking)), destroy_ranking);
    struct next_round next = {0};

    if (pairing->due)
        next = pairing_next_round(pairing, turn->fleet, ranking);
    else
        pairing_rank(pairing, &pairing->device, ranking);
    arena_take(&turn->arena, next.members.items);
    turn_add(turn, (struct decision){DECISION_RANK_GROUP, .ranked = {pairing, ranking, next}});
}

/* A worker that only restarts is waited for, since the rounds on its device would be lost. */
bool rounds_have_lost_device(const struct turn *turn, const struct lane *lane)
{
    const struct fleet *fleet = turn->fleet;
    const struct device_state *device = devices_find(fleet->devices, &lane->route.device);
    struct lane_placement *state = placement_lane(turn->placing, lane);

    if (!*lane->route.device.text || fleet_suits(fleet, lane)) {
        state->unsuited_ms = 0;
        return false;
    }
    if (state->unsuited_ms == 0)
        state->unsuited_ms = turn->now_ms;
    return (device && device->doubted) || turn->now_ms - state->unsuited_ms > fleet->lease_ms;
}

void rounds_note_end(struct turn *turn, const struct job *job, const struct job_record *record)
{
    turn_add(turn, (struct decision){DECISION_INQUIRE, .inquiry = {.key = record->order.record,
                                                                   .campaign = job->lane->campaign,
                                                                   .of_pairing = true}});
}
