#include "coordinator/schedule/idle.h"

enum {
    STORE_EVERY_MS = 1000,
    UNWATCHED_MS = 10000 /* After so long without a turn, nobody knows what the slots did. */
};

static struct idle_count *count_of(struct idle_counts *counts, int64_t campaign, const char *name)
{
    EACH (count, *counts)
        if (count->campaign == campaign && text_equal(count->device_name, name))
            return count;

    struct idle_count *count = LIST_ADD(counts);
    *count = (struct idle_count){campaign, xstrdup(name)};
    return count;
}

/* A later attempt runs while the failure of the first is held against a control. */
static bool another_runs(const struct fleet_worker *worker, const struct lease *first)
{
    EACH (lease, worker->leases)
        if (lease != first && lease->slot == first->slot && lease->placement &&
            lease->placement->started)
            return true;
    return false;
}

/* Of an attempt that a former leader gave, it is not known whether it is built. */
static void count_build(struct placement_state *placing, const struct fleet_worker *worker,
                        const struct slot *slot, const struct lease *first, int64_t now_ms)
{
    const int64_t ms = (first->built_ms ? first->built_ms : now_ms) - slot->counted_ms;
    const struct attempt_placement *state = first->placement;

    if (ms <= 0 || !state || another_runs(worker, first))
        return;
    count_of(&placing->idle, 0, slot->info.name)->ms[IDLE_BUILD] += ms;
    count_of(&placing->idle, state->lane->lane.campaign, slot->info.name)->ms[IDLE_BUILD] += ms;
}

static void count_worker(struct placement_state *placing, struct idle_counts *unleased,
                         const struct fleet_worker *worker, int64_t now_ms)
{
    const struct lease *firsts[SLOTS_MAX];

    for (size_t i = 0; i < worker->slots.count; i++)
        firsts[i] = NULL;
    EACH (lease, worker->leases)
        if ((size_t)lease->slot < worker->slots.count &&
            (!firsts[lease->slot] || lease->attempt < firsts[lease->slot]->attempt))
            firsts[lease->slot] = lease;
    for (size_t i = 0; i < worker->slots.count; i++) {
        const struct slot *slot = &worker->slots.items[i];

        if (slot->counted_ms == 0)
            continue;
        if (firsts[i])
            count_build(placing, worker, slot, firsts[i], now_ms);
        else
            count_of(unleased, 0, slot->info.name)
                ->ms[fleet_slot_is_in_service(worker, slot) ? IDLE_NO_JOB : IDLE_OUT_OF_SERVICE] +=
                now_ms - slot->counted_ms;
    }
}

static void add(struct idle_counts *counts, int64_t campaign, const struct idle_count *more)
{
    struct idle_count *count = count_of(counts, campaign, more->device_name);

    for (size_t i = 0; i < IDLE_CAUSE_COUNT; i++)
        count->ms[i] += more->ms[i];
}

/* It counts once for each campaign that had a job queued or leased for such a device. */
static void spread(struct placement_state *placing, const struct idle_count *count)
{
    LIST(int64_t) charged = {0};

    add(&placing->idle, 0, count);
    for (const struct lane_placement *lane = placing->lanes; lane; lane = lane->hh.next) {
        bool due = lane->seen_ms == placing->now_ms &&
                   text_list_has(lane->lane.need.devices, count->device_name);

        EACH (campaign, charged)
            due = due && *campaign != lane->lane.campaign;
        if (!due)
            continue;
        *LIST_ADD(&charged) = lane->lane.campaign;
        add(&placing->idle, lane->lane.campaign, count);
    }
    free(charged.items);
}

void idle_count_turn(struct turn *turn)
{
    struct placement_state *placing = turn->placing;
    const int64_t now_ms = turn->now_ms;
    struct idle_counts unleased = {0};

    EACH (worker, turn->fleet->workers) {
        if (now_ms - (*worker)->heard_ms <= SILENT_MS && now_ms - placing->now_ms <= UNWATCHED_MS)
            count_worker(placing, &unleased, *worker, now_ms);
        EACH (slot, (*worker)->slots)
            slot->counted_ms = now_ms;
    }
    EACH (count, unleased)
        spread(placing, count);
    idle_counts_free(&unleased);
    if (now_ms < placing->idle_due_ms)
        return;
    turn->idle = placing->idle;
    placing->idle = (struct idle_counts){0};
    placing->idle_due_ms = now_ms + STORE_EVERY_MS;
}
