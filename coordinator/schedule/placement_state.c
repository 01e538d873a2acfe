#include "coordinator/schedule/placement_state.h"

#include <assert.h>
#include <string.h>

static_assert(SLOTS_MAX <= 64, "a set of slots is 64 bits");

static void free_lane(struct placement_state *placing, struct lane_placement *state)
{
    shares_release(&placing->shares, state->share);
    json_decref(state->lane.need.document);
    free(state->misfits.items);
    free(state->distances.items);
    free(state);
}

void idle_counts_free(struct idle_counts *counts)
{
    EACH (count, *counts)
        free(count->device_name);
    free(counts->items);
}

void placement_clear(struct placement_state *placing)
{
    struct attempt_placement *attempt = placing->attempts;
    struct worker_placement *worker = placing->workers;
    struct lane_placement *lane = placing->lanes;
    struct problem_placement *problem = placing->problems;
    void *next;

    HASH_CLEAR(hh, placing->attempts);
    HASH_CLEAR(hh, placing->workers);
    HASH_CLEAR(hh, placing->lanes);
    HASH_CLEAR(hh, placing->problems);
    for (; problem; problem = next) {
        next = problem->hh.next;
        free(problem);
    }
    for (; attempt; attempt = next) {
        next = attempt->hh.next;
        free(attempt->next);
        free(attempt);
    }
    for (; worker; worker = next) {
        next = worker->hh.next;
        json_decref(worker->slots_document);
        free(worker);
    }
    for (; lane; lane = next) {
        next = lane->hh.next;
        free_lane(placing, lane);
    }
    free(placing->shares.items);
    idle_counts_free(&placing->idle);
    *placing = (struct placement_state){0};
}

/* One in a turn is enough, as no turn ends many more lanes than that. */
static void drop_a_stale_lane(struct placement_state *placing)
{
    for (struct lane_placement *lane = placing->lanes; lane; lane = lane->hh.next) {
        if (placing->now_ms - lane->seen_ms > LANE_KEPT_MS) {
            HASH_DEL(placing->lanes, lane);
            free_lane(placing, lane);
            return;
        }
    }
}

void placement_advance(struct placement_state *placing, const struct fleet *fleet, int64_t now_ms)
{
    const int64_t passed_ms = now_ms - placing->now_ms;

    placing->now_ms = now_ms;
    for (struct attempt_placement *state = placing->attempts; state; state = state->hh.next) {
        struct share *share = state->lane->share;

        state->lane->seen_ms = now_ms;
        if (!state->first)
            continue;
        state->ran_ms += passed_ms;
        share->used_ms += passed_ms;
        if (!share->measured && state->ran_ms > share->typical_ms)
            share->typical_ms = state->ran_ms;
    }
    drop_a_stale_lane(placing);
    EACH (worker, fleet->workers)
        if ((*worker)->leases.count > 0 &&
            (passed_ms > SILENT_MS || now_ms - (*worker)->heard_ms > SILENT_MS))
            placement_worker(placing, *worker)->doubt_until_ms = now_ms + DOUBT_MS;
}

void placement_sum(struct placement_state *placing)
{
    EACH (share, placing->shares)
        (*share)->ran_ms = (*share)->rest_ms = 0;
    for (struct attempt_placement *state = placing->attempts; state; state = state->hh.next) {
        state->lane->share->ran_ms += state->ran_ms;
        state->lane->share->rest_ms += share_rest_ms(state->lane->share, state->ran_ms);
    }
    for (struct lane_placement *lane = placing->lanes; lane; lane = lane->hh.next)
        lane->has_vacancy = lane->no_vacancy = lane->none_sooner = false;
    shares_catch_up(&placing->shares);
}

struct lane_placement *placement_lane(struct placement_state *placing, const struct lane *lane)
{
    struct lane_placement *state = NULL;

    HASH_FIND(hh, placing->lanes, &lane->id, sizeof(lane->id), state);
    if (!state) {
        state = xcalloc(1, sizeof(*state));
        state->lane =
            (struct lane){lane->id, lane->campaign, .need = lane->need, .route = lane->route};
        json_incref(lane->need.document);
        state->share = shares_hold(&placing->shares, lane);
        HASH_ADD(hh, placing->lanes, lane.id, sizeof(lane->id), state);
    }
    state->share->priority = lane->priority;
    state->seen_ms = placing->now_ms;
    return state;
}

struct worker_placement *placement_worker(struct placement_state *placing,
                                          const struct fleet_worker *worker)
{
    struct worker_placement *state = NULL;

    HASH_FIND(hh, placing->workers, &worker->id, sizeof(worker->id), state);
    if (!state) {
        state = xcalloc(1, sizeof(*state));
        state->worker = worker->id;
        state->index = HASH_COUNT(placing->workers);
        HASH_ADD(hh, placing->workers, worker, sizeof(worker->id), state);
    }
    if (state->slots_document == worker->slots_document)
        return state;

    /* The reference keeps a later document from having the same address. */
    json_decref(state->slots_document);
    state->slots_document = json_incref(worker->slots_document);
    state->idle = 0;
    for (struct lane_placement *lane = placing->lanes; lane; lane = lane->hh.next) {
        if (state->index < lane->misfits.count)
            lane->misfits.items[state->index] = 0;
        if (state->index < lane->distances.count)
            lane->distances.items[state->index] = 0;
    }
    return state;
}

struct problem_placement *placement_problem(struct placement_state *placing,
                                            const struct digest *key)
{
    struct problem_placement *state = NULL;

    HASH_FIND_STR(placing->problems, key->text, state);
    if (!state) {
        state = xcalloc(1, sizeof(*state));
        state->key = *key;
        HASH_ADD_STR(placing->problems, key.text, state);
    }
    return state;
}

size_t problem_allowance(const struct problem_placement *problem)
{
    const size_t at_stake = (size_t)problem->missed + problem->running;

    if (problem->missed == 0 && problem->tried >= PROBLEM_CLEARED_BY)
        return SIZE_MAX;
    if (at_stake < PROBLEM_FIRST_RECORDS)
        return PROBLEM_FIRST_RECORDS - at_stake;
    /* Misses that are never confirmed must not hold the rest up for good. */
    return problem->running == 0;
}

static struct attempt_placement *find_attempt(const struct placement_state *placing,
                                              int64_t attempt)
{
    struct attempt_placement *state = NULL;

    HASH_FIND(hh, placing->attempts, &attempt, sizeof(attempt), state);
    return state;
}

struct attempt_placement *placement_lease(struct placement_state *placing,
                                          const struct fleet_worker *worker, const struct job *job,
                                          int64_t attempt)
{
    struct attempt_placement *state = xcalloc(1, sizeof(*state));
    int64_t *packages = placement_worker(placing, worker)->packages;
    size_t place = 0;

    *state = (struct attempt_placement){attempt, placement_lane(placing, job->lane), job->culprits};
    state->problem = placement_problem(placing, &job->problem_key);
    EACH (record, job->records) {
        if (record->chosen && state->records++ == 0 && record->next)
            state->next = xmemdup(record->next, sizeof(*record->next));
    }
    state->problem->running += state->records;
    HASH_ADD(hh, placing->attempts, attempt, sizeof(attempt), state);
    share_serve(state->lane->share);
    while (place < KNOWN_PACKAGES_MAX - 1 && packages[place] != job->package)
        place++;
    memmove(packages + 1, packages, place * sizeof(*packages));
    packages[0] = job->package;
    return state;
}

int64_t placement_duration_ms(const struct placement_state *placing,
                              const struct attempt_placement *state)
{
    return duration_estimate_ms(&state->lane->durations, state->cases, &state->past_duration,
                                placing->now_ms);
}

void placement_start(struct placement_state *placing, int64_t attempt)
{
    struct attempt_placement *state = find_attempt(placing, attempt);

    if (state)
        state->started = true;
}

void placement_end(struct placement_state *placing, int64_t attempt, enum ending ending)
{
    struct attempt_placement *state = find_attempt(placing, attempt);

    if (!state)
        return;
    if (ending == ENDING_RESULT && state->first)
        share_measure(state->lane->share, state->ran_ms);
    /* One that was cut short counts too, if it shows the estimate to be too low. */
    if (state->first &&
        (ending == ENDING_RESULT ||
         (ending == ENDING_RELEASED && state->ran_ms > placement_duration_ms(placing, state))))
        durations_add(&state->lane->durations, state->cases, state->ran_ms, placing->now_ms);
    state->problem->running -= state->records;
    HASH_DEL(placing->attempts, state);
    free(state->next);
    free(state);
}

bool placement_suits(struct lane_placement *lane, const struct worker_placement *state,
                     const struct fleet_worker *worker, const struct slot *slot)
{
    const uint64_t bit = UINT64_C(1) << slot->info.index;

    while (lane->misfits.count <= state->index)
        *LIST_ADD(&lane->misfits) = 0;
    if (lane->misfits.items[state->index] & bit)
        return false;
    if (fleet_slot_suits(worker, slot, &lane->lane))
        return true;
    if (!need_fits(&lane->lane.need, &slot->info, NULL))
        lane->misfits.items[state->index] |= bit;
    return false;
}

int placement_distance(struct lane_placement *lane, const struct worker_placement *state,
                       const struct slot *slot)
{
    if (versions_count(lane->lane.need.prefers) == 0)
        return 0;
    while (lane->distances.count <= state->index)
        *LIST_ADD(&lane->distances) = 0;

    int *known = &lane->distances.items[state->index];
    if (*known == 0)
        *known = 1 + need_distance(&lane->lane.need, &slot->info);
    return *known - 1;
}

bool placement_has_package(const struct worker_placement *state, int64_t package)
{
    for (size_t i = 0; i < KNOWN_PACKAGES_MAX; i++)
        if (state->packages[i] == package)
            return true;
    return false;
}
