#include "coordinator/schedule/vacancy.h"

/* What speaks against a vacancy, as the wait that would be just as bad. */
enum {
    COST_WANTED_MS = 1,
    COST_COLD_MS = 1000,
    COST_DISTANCE_MS = 1 << 18, /* For each step of need_distance(). */
    COST_AVOIDED_MS = 1 << 24,
    COST_SILENT_MS = 1 << 25,
};

/* A slot's leases that outlast the turn. */
struct queue {
    size_t count;
    const struct lease *first;
    const struct lease *last;
};

static void find_queues(const struct turn *turn, const struct fleet_worker *worker,
                        struct queue *queues)
{
    bool submits = false;

    for (size_t i = 0; i < worker->slots.count; i++)
        queues[i] = (struct queue){0};
    EACH (submission, turn->submissions)
        submits = submits || submission->worker == worker;
    EACH (lease, worker->leases) {
        bool ends = lease->ending != ENDING_NONE;

        for (size_t i = 0; submits && i < turn->submissions.count; i++)
            ends = ends || (turn->submissions.items[i].attempt == lease->attempt &&
                            turn->submissions.items[i].worker == worker);
        if (ends || (size_t)lease->slot >= worker->slots.count)
            continue;

        struct queue *queue = &queues[lease->slot];
        if (queue->count == 0 || lease->attempt < queue->first->attempt)
            queue->first = lease;
        if (queue->count == 0 || lease->attempt > queue->last->attempt)
            queue->last = lease;
        queue->count++;
    }
}

bool vacancy_takes_ahead(const struct vacancy *vacancy)
{
    return (vacancy->state->ahead >> vacancy->slot->info.index & 1) && !vacancy->silent;
}

bool vacancy_has_time(const struct vacancy *vacancy, int64_t duration_ms)
{
    return !vacancy->leaves || duration_ms <= vacancy->left_ms;
}

/* Nothing is known of an attempt that a former leader gave, so it may take all the time. */
static int64_t left_after(const struct placement_state *placing,
                          const struct attempt_placement *first, int64_t left_ms)
{
    if (!first)
        return -1;

    const int64_t rest_ms = placement_duration_ms(placing, first) - first->ran_ms;
    return rest_ms > 0 ? left_ms - rest_ms : left_ms;
}

static void add_busy(struct vacancies *vacancies, const struct placement_state *placing,
                     struct vacancy vacancy, const struct queue *queue, int64_t now_ms)
{
    const struct attempt_placement *first = placement_attempt(placing, queue->first->attempt);

    vacancy.free_in_ms = first ? share_rest_ms(first->lane->share, first->ran_ms) : 0;
    vacancy.deadline_ms = queue->first->deadline_ms;
    if (vacancy.leaves)
        vacancy.left_ms = left_after(placing, first, vacancy.left_ms);
    if (queue->count == 1) {
        *LIST_ADD(&vacancies->ahead) = vacancy;
        return;
    }
    vacancy.waiting = placement_attempt(placing, queue->last->attempt);
    if (vacancy.waiting && !vacancy.waiting->started && now_ms >= vacancy.state->doubt_until_ms)
        *LIST_ADD(&vacancies->full) = vacancy;
}

void vacancies_survey(struct vacancies *vacancies, const struct turn *turn,
                      const struct fleet *fleet)
{
    struct queue queues[SLOTS_MAX];

    EACH (entry, fleet->workers) {
        struct fleet_worker *worker = *entry;
        struct vacancy vacancy = {worker, placement_worker(turn->placing, worker),
                                  .silent = turn->now_ms - worker->heard_ms > SILENT_MS,
                                  .leaves = worker->leaves_ms != 0,
                                  .left_ms = worker->leaves_ms - turn->now_ms};

        find_queues(turn, worker, queues);
        for (size_t i = 0; i < worker->slots.count; i++) {
            vacancy.slot = &worker->slots.items[i];
            /* A slot that wants no job may still hold one that is better off elsewhere. */
            if (queues[i].count < 2 && (!worker->takes_jobs || vacancy.slot->paused))
                continue;
            if (queues[i].count == 0)
                *LIST_ADD(&vacancies->idle) = vacancy;
            else if (vacancy_takes_ahead(&vacancy))
                add_busy(vacancies, turn->placing, vacancy, &queues[i], turn->now_ms);
        }
    }
}

void vacancies_free(struct vacancies *vacancies)
{
    free(vacancies->idle.items);
    free(vacancies->ahead.items);
    free(vacancies->full.items);
}

struct culprits vacancies_shun(struct placement_state *placing, const struct fleet *fleet,
                               struct lane_placement *lane, const struct culprits *culprits,
                               const struct next *next, int64_t duration_ms)
{
    if (culprits->workers[0] == 0)
        return *culprits;
    EACH (worker, fleet->workers) {
        if (culprits_have(culprits, (*worker)->id) ||
            ((*worker)->leaves_ms && (*worker)->leaves_ms < placing->now_ms + duration_ms))
            continue;

        const struct worker_placement *state = placement_worker(placing, *worker);
        EACH (slot, (*worker)->slots)
            if (placement_suits(lane, state, *worker, slot) &&
                (!next || fleet_slot_may_rerun(*worker, slot, &lane->lane.need, next)))
                return *culprits;
    }
    return (struct culprits){0};
}

/* A share that is only guessed at may be slow. */
static bool gives_way(const struct share *held, const struct share *wanting)
{
    return held->priority < wanting->priority &&
           (!held->measured || held->typical_ms >= LONG_WAIT_MS);
}

static bool is_open(const struct vacancy *vacancy, const struct placement_request *request)
{
    return !vacancy->taken && (!vacancy->reserved || request->even_reserved) &&
           !culprits_have(&request->shunned, vacancy->state->worker) &&
           vacancy_has_time(vacancy, request->duration_ms) &&
           (!vacancy->waiting || gives_way(vacancy->waiting->lane->share, request->lane->share));
}

bool vacancy_serves(const struct vacancy *vacancy, const struct placement_request *request)
{
    return is_open(vacancy, request) &&
           placement_suits(request->lane, vacancy->state, vacancy->worker, vacancy->slot) &&
           (!request->next || fleet_slot_may_rerun(vacancy->worker, vacancy->slot,
                                                   &request->lane->lane.need, request->next));
}

static int64_t worker_cost_ms(const struct vacancy *vacancy,
                              const struct placement_request *request)
{
    const bool cold = request->package && !placement_has_package(vacancy->state, request->package);

    return (vacancy->silent ? COST_SILENT_MS : 0) + (cold ? COST_COLD_MS : 0) +
           (cold && vacancy->wanted ? COST_WANTED_MS : 0);
}

/* Only a vacancy that would be the best so far is held against the lane's need. */
struct vacancy *vacancy_choose(const struct vacancy_list *list,
                               const struct placement_request *request)
{
    const struct fleet_worker *worker = NULL;
    struct vacancy *best = NULL;
    int64_t best_ms = INT64_MAX;
    int64_t worker_ms = 0;

    EACH (vacancy, *list) {
        if (vacancy->taken)
            continue;
        if (vacancy->worker != worker)
            worker_ms = worker_cost_ms(vacancy, request);
        worker = vacancy->worker;

        int64_t cost_ms = worker_ms + vacancy->free_in_ms;
        if (cost_ms < best_ms && request->avoid_device &&
            digest_equal(&vacancy->slot->device, request->avoid_device))
            cost_ms += COST_AVOIDED_MS;
        if (cost_ms >= best_ms || !vacancy_serves(vacancy, request))
            continue;
        cost_ms += (int64_t)COST_DISTANCE_MS *
                   placement_distance(request->lane, vacancy->state, vacancy->slot);
        if (cost_ms >= best_ms)
            continue;
        best = vacancy;
        best_ms = cost_ms;
        if (best_ms == 0)
            break;
    }
    return best;
}
