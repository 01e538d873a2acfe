#include "coordinator/schedule/vacancy.h"

#include <assert.h>
#include <limits.h>

/* What speaks against a vacancy, as the wait that would be just as bad. */
enum {
    COST_WANTED_MS = 1,
    COST_COLD_MS = 1000,
    COST_DISPLACING_MS = LONG_WAIT_MS,
    COST_DISTANCE_MS = 1 << 18, /* For each step of need_distance(). */
    COST_AVOIDED_MS = 1 << 24,
    COST_SILENT_MS = 1 << 25,
};

/* A slot's leases that outlast the turn, in their order. */
struct queue {
    size_t count;
    const struct lease *items[SLOT_AHEAD_MAX + 1];
};

static void enqueue(struct queue *queue, const struct lease *lease)
{
    if (queue->count == COUNT_OF(queue->items))
        return;

    size_t place = queue->count++;
    for (; place > 0 && queue->items[place - 1]->attempt > lease->attempt; place--)
        queue->items[place] = queue->items[place - 1];
    queue->items[place] = lease;
}

static void find_queues(const struct turn *turn, const struct fleet_worker *worker,
                        struct queue *queues)
{
    bool submits = false;

    for (size_t i = 0; i < worker->slots.count; i++)
        queues[i].count = 0;
    EACH (submission, turn->submissions)
        submits = submits || submission->worker == worker;
    EACH (lease, worker->leases) {
        bool ends = lease->ending != ENDING_NONE;

        for (size_t i = 0; submits && i < turn->submissions.count; i++)
            ends = ends || (turn->submissions.items[i].attempt == lease->attempt &&
                            turn->submissions.items[i].worker == worker);
        if (!ends && (size_t)lease->slot < worker->slots.count)
            enqueue(&queues[lease->slot], lease);
    }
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

/* The longer an attempt has overrun, the longer it is likely to go on. */
static int64_t expected_rest_ms(const struct attempt_placement *first)
{
    return first ? llabs(first->lane->share->typical_ms - first->ran_ms) : 0;
}

/* Puts one more attempt behind those that the vacancy has, or with a sign of -1 takes it out. */
static void count_in(struct vacancy *vacancy, const struct waiting_attempt *waiting, int sign)
{
    vacancy->room -= sign;
    vacancy->free_in_ms += sign * waiting->state->lane->share->typical_ms;
    vacancy->deadline_ms += sign * duration_allowed_ms(waiting->state->cases);
    vacancy->left_ms -= sign * waiting->duration_ms;
}

static void add_waiting(struct vacancies *vacancies, const struct placement_state *placing,
                        struct vacancy *vacancy, const struct lease *lease)
{
    const struct attempt_placement *state = lease->placement;
    const size_t place = ++vacancy->waiting.count;
    struct waiting_attempt *waiting = &vacancies->waiting.items[vacancies->waiting.count++];

    *waiting = (struct waiting_attempt){
        .worker = vacancy->worker,
        .worker_state = vacancy->state,
        .slot = vacancy->slot,
        .attempt = lease->attempt,
        .state = state,
        .place = place,
        .wait_ms = vacancy->free_in_ms,
        .duration_ms = state && vacancy->leaves ? placement_duration_ms(placing, state) : 0,
        /* Of a former leader's, the next in line may have started unheard. */
        .movable = state ? !state->started : place > 1,
    };
    if (!state) {
        vacancy->room--;
        vacancy->deadline_ms = lease->deadline_ms;
        vacancy->left_ms = -1;
        return;
    }
    count_in(vacancy, waiting, 1);
    if (waiting->movable && state->lane->share->priority < vacancies->lowest_priority)
        vacancies->lowest_priority = state->lane->share->priority;
}

static void add_busy(struct vacancies *vacancies, const struct placement_state *placing,
                     struct vacancy vacancy, const struct queue *queue)
{
    const struct attempt_placement *first = queue->items[0]->placement;

    vacancy.room--;
    vacancy.free_in_ms = expected_rest_ms(first);
    vacancy.deadline_ms = queue->items[0]->deadline_ms;
    if (vacancy.leaves)
        vacancy.left_ms = left_after(placing, first, vacancy.left_ms);
    vacancy.waiting.items = vacancies->waiting.items + vacancies->waiting.count;
    for (size_t i = 1; i < queue->count; i++)
        add_waiting(vacancies, placing, &vacancy, queue->items[i]);

    struct vacancy_list *list = vacancy.room > 0 ? &vacancies->ahead : &vacancies->full;
    *LIST_ADD(list) = vacancy;
}

void vacancies_survey(struct vacancies *vacancies, const struct turn *turn,
                      const struct fleet *fleet)
{
    struct queue queues[SLOTS_MAX];
    size_t leases = 1;

    EACH (worker, fleet->workers)
        leases += (*worker)->leases.count;
    /* The vacancies point into it, so it must not move. */
    vacancies->waiting.items = xcalloc(leases, sizeof(*vacancies->waiting.items));
    vacancies->lowest_priority = INT_MAX;
    EACH (entry, fleet->workers) {
        struct fleet_worker *worker = *entry;
        struct vacancy vacancy = {worker, placement_worker(turn->placing, worker),
                                  .silent = turn->now_ms - worker->heard_ms > SILENT_MS,
                                  .leaves = worker->leaves_ms != 0,
                                  .left_ms = worker->leaves_ms - turn->now_ms};

        find_queues(turn, worker, queues);
        for (size_t i = 0; i < worker->slots.count; i++) {
            const size_t count = queues[i].count;

            vacancy.slot = &worker->slots.items[i];
            vacancy.room = 1 + (vacancy.silent ? 0 : vacancy.slot->ahead);
            /* A slot that wants no job may still hold some that are better off elsewhere. */
            if (count < 2 && (!worker->takes_jobs || vacancy.slot->paused))
                continue;
            if (count == 0)
                *LIST_ADD(&vacancies->idle) = vacancy;
            else if (vacancy.room > 1 &&
                     (count == 1 || turn->now_ms >= vacancy.state->doubt_until_ms))
                add_busy(vacancies, turn->placing, vacancy, &queues[i]);
        }
    }
}

void vacancies_free(struct vacancies *vacancies)
{
    free(vacancies->idle.items);
    free(vacancies->ahead.items);
    free(vacancies->full.items);
    free(vacancies->waiting.items);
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

bool waiting_gives_way(const struct waiting_attempt *waiting, const struct share *share)
{
    if (!waiting->movable || !waiting->state)
        return false;

    /* A share that is only guessed at may be slow. */
    const struct share *own = waiting->state->lane->share;
    return own->priority < share->priority &&
           (waiting->place > 1 || !own->measured || own->typical_ms >= LONG_WAIT_MS);
}

struct vacancy vacancy_cleared(const struct vacancy *vacancy,
                               const struct placement_request *request)
{
    struct vacancy cleared = *vacancy;

    EACH (waiting, vacancy->waiting)
        if (waiting_gives_way(waiting, request->lane->share))
            count_in(&cleared, waiting, -1);
    return cleared;
}

static bool is_open(const struct vacancy *vacancy, const struct placement_request *request)
{
    if (vacancy->taken || (vacancy->reserved && !request->even_reserved) ||
        culprits_have(&request->shunned, vacancy->state->worker))
        return false;

    const struct vacancy cleared = vacancy_cleared(vacancy, request);
    return cleared.room > 0 && (!cleared.leaves || request->duration_ms <= cleared.left_ms);
}

/* A group stays on the device that opens it, so a slot that is in some rounds opens no more. */
static bool is_in_rounds(const struct vacancy *vacancy)
{
    assert(vacancy->worker);
    EACH (lease, vacancy->worker->leases)
        if (lease->slot == vacancy->slot->info.index && lease->placement &&
            lease->placement->lane->lane.route.purpose == PURPOSE_PAIRED)
            return true;
    return false;
}

bool vacancy_serves(const struct vacancy *vacancy, const struct placement_request *request)
{
    return is_open(vacancy, request) &&
           !(lane_route_opens_rounds(&request->lane->lane.route) && is_in_rounds(vacancy)) &&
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

static int64_t wait_cost_ms(const struct vacancy *vacancy, const struct placement_request *request)
{
    if (vacancy->waiting.count == 0)
        return vacancy->free_in_ms;

    const struct vacancy cleared = vacancy_cleared(vacancy, request);
    return cleared.free_in_ms + (cleared.room > vacancy->room ? COST_DISPLACING_MS : 0);
}

static int64_t distance_cost_ms(const struct vacancy *vacancy,
                                const struct placement_request *request)
{
    return (int64_t)COST_DISTANCE_MS *
           placement_distance(request->lane, vacancy->state, vacancy->slot);
}

struct choice {
    struct vacancy *vacancy;
    int64_t cost_ms;
};

/* Only a vacancy that would be the best so far is held against the lane's need. */
static struct choice improve(struct choice best, const struct vacancy_list *list,
                             const struct placement_request *request)
{
    const struct fleet_worker *worker = NULL;
    int64_t worker_ms = 0;

    EACH (vacancy, *list) {
        if (best.cost_ms <= 0)
            break;
        if (vacancy->taken)
            continue;
        if (vacancy->worker != worker)
            worker_ms = worker_cost_ms(vacancy, request);
        worker = vacancy->worker;

        int64_t cost_ms = worker_ms + wait_cost_ms(vacancy, request);
        if (cost_ms < best.cost_ms && request->avoid_device &&
            digest_equal(&vacancy->slot->device, request->avoid_device))
            cost_ms += COST_AVOIDED_MS;
        if (cost_ms >= best.cost_ms || !vacancy_serves(vacancy, request))
            continue;
        cost_ms += distance_cost_ms(vacancy, request);
        if (cost_ms < best.cost_ms)
            best = (struct choice){vacancy, cost_ms};
    }
    return best;
}

struct vacancy *vacancy_choose(const struct vacancy_list *list,
                               const struct placement_request *request)
{
    return improve((struct choice){NULL, INT64_MAX}, list, request).vacancy;
}

static struct vacancy *choose_below(const struct vacancies *vacancies,
                                    const struct placement_request *request, int64_t cost_ms)
{
    const struct choice best = improve((struct choice){NULL, cost_ms}, &vacancies->ahead, request);

    if (request->lane->share->priority <= vacancies->lowest_priority)
        return best.vacancy;
    return improve(best, &vacancies->full, request).vacancy;
}

struct vacancy *vacancy_choose_ahead(const struct vacancies *vacancies,
                                     const struct placement_request *request)
{
    return choose_below(vacancies, request, INT64_MAX);
}

/* It must be the better choice even for a worker without the package, or the job would come back
 * to where it was. */
struct vacancy *vacancy_choose_sooner(const struct vacancies *vacancies,
                                      const struct waiting_attempt *waiting,
                                      const struct placement_request *request)
{
    const struct vacancy own = {waiting->worker, waiting->worker_state, waiting->slot};
    struct vacancy *other = choose_below(
        vacancies, request, waiting->wait_ms + distance_cost_ms(&own, request) - 2 * COST_COLD_MS);

    return other && other->slot != waiting->slot &&
                   vacancy_cleared(other, request).room > other->room
               ? other
               : NULL;
}
