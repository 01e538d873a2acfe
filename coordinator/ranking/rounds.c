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

static size_t count_slots_of_product(const struct fleet *fleet, const struct need *need)
{
    size_t count = 0;

    EACH (worker, fleet->workers)
        EACH (slot, (*worker)->slots)
            count += fleet_slot_is_in_service(*worker, slot) &&
                     text_list_has(need->devices, slot->info.name);
    return count;
}

/* An opening job is dropped only once while the fleet stays as it is, since its pairing queues it
 * again if no other member could open either. */
bool rounds_may_drop_jobs(const struct turn *turn, const struct fleet *fleet,
                          const struct lane *lane)
{
    struct lane_placement *state = placement_lane(turn->placing, lane);

    if (lane->route.purpose != PURPOSE_PAIRED || fleet_suits(fleet, lane)) {
        state->unsuited_ms = 0;
        return false;
    }

    const bool opens = lane_route_opens_rounds(&lane->route);
    const size_t slots = opens ? count_slots_of_product(fleet, &lane->need) : 0;

    if (state->unsuited_ms == 0 || slots != state->unsuited_slots) {
        state->unsuited_ms = turn->now_ms;
        state->unsuited_slots = slots;
        state->dropped_up_to = 0;
    }
    return !opens || (slots > 0 && lane->first_job <= (state->dropped_up_to ?: INT64_MAX));
}

/* A worker that only restarts is waited for, since the rounds on its device would be lost. */
bool rounds_drop_job(const struct turn *turn, const struct job *job)
{
    const struct lane *lane = job->lane;
    const struct device_state *device = devices_find(turn->fleet->devices, &lane->route.device);
    struct lane_placement *state = placement_lane(turn->placing, lane);

    if (!rounds_may_drop_jobs(turn, turn->fleet, lane) ||
        !((device && device->doubted) || turn->now_ms - state->unsuited_ms > turn->fleet->lease_ms))
        return false;
    if (!lane_route_opens_rounds(&lane->route))
        return true;
    state->dropped_up_to = state->dropped_up_to ?: turn->newest_job;
    return job->id <= state->dropped_up_to;
}

void rounds_note_end(struct turn *turn, const struct job *job, const struct job_record *record)
{
    turn_add(turn, (struct decision){DECISION_INQUIRE, .inquiry = {.key = record->order.record,
                                                                   .campaign = job->lane->campaign,
                                                                   .of_pairing = true}});
}
