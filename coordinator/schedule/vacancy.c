#include "coordinator/schedule/vacancy.h"

/* What speaks against a seat, as the wait that would be just as bad. */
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

static void find_queues(const struct turn *turn, const struct worker *worker, struct queue *queues)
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

bool seat_takes_ahead(const struct seat *seat)
{
    return (seat->note->ahead >> seat->slot->info.index & 1) && !seat->silent;
}

bool seat_has_time(const struct seat *seat, int64_t length_ms)
{
    return !seat->leaves || length_ms <= seat->left_ms;
}

/* Nothing is known of an attempt that a former leader gave, so it may take all the time. */
static int64_t left_after(const struct notes *notes, const struct attempt_note *first,
                          int64_t left_ms)
{
    if (!first)
        return -1;

    const int64_t rest_ms = notes_length_ms(notes, first) - first->ran_ms;
    return rest_ms > 0 ? left_ms - rest_ms : left_ms;
}

static void add_busy(struct seating *seating, const struct notes *notes, struct seat seat,
                     const struct queue *queue, int64_t now_ms)
{
    const struct attempt_note *first = notes_attempt(notes, queue->first->attempt);

    seat.free_in_ms = first ? share_rest_ms(first->lane->share, first->ran_ms) : 0;
    seat.deadline_ms = queue->first->deadline_ms;
    if (seat.leaves)
        seat.left_ms = left_after(notes, first, seat.left_ms);
    if (queue->count == 1) {
        *LIST_ADD(&seating->ahead) = seat;
        return;
    }
    seat.waiting = notes_attempt(notes, queue->last->attempt);
    if (seat.waiting && !seat.waiting->started && now_ms >= seat.note->doubt_until_ms)
        *LIST_ADD(&seating->full) = seat;
}

void seating_survey(struct seating *seating, const struct turn *turn, const struct fleet *fleet)
{
    struct queue queues[SLOTS_MAX];

    EACH (entry, fleet->workers) {
        struct worker *worker = *entry;
        struct seat seat = {worker, notes_worker(turn->notes, worker),
                            .silent = turn->now_ms - worker->heard_ms > SILENT_MS,
                            .leaves = worker->leaves_ms != 0,
                            .left_ms = worker->leaves_ms - turn->now_ms};

        find_queues(turn, worker, queues);
        for (size_t i = 0; i < worker->slots.count; i++) {
            seat.slot = &worker->slots.items[i];
            /* A slot that wants no job may still hold one that is better off elsewhere. */
            if (queues[i].count < 2 && (!worker->takes_jobs || seat.slot->paused))
                continue;
            if (queues[i].count == 0)
                *LIST_ADD(&seating->idle) = seat;
            else if (seat_takes_ahead(&seat))
                add_busy(seating, turn->notes, seat, &queues[i], turn->now_ms);
        }
    }
}

void seating_free(struct seating *seating)
{
    free(seating->idle.items);
    free(seating->ahead.items);
    free(seating->full.items);
}

struct culprits seating_shun(struct notes *notes, const struct fleet *fleet, struct lane_note *lane,
                             const struct culprits *culprits, int64_t length_ms)
{
    if (culprits->workers[0] == 0)
        return *culprits;
    EACH (worker, fleet->workers) {
        if (culprits_have(culprits, (*worker)->id) ||
            ((*worker)->leaves_ms && (*worker)->leaves_ms < notes->now_ms + length_ms))
            continue;

        const struct worker_note *note = notes_worker(notes, *worker);
        EACH (slot, (*worker)->slots)
            if (notes_suits(lane, note, *worker, slot))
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

static bool is_open(const struct seat *seat, const struct wish *wish)
{
    return !seat->taken && (!seat->reserved || wish->even_reserved) &&
           !culprits_have(&wish->shunned, seat->note->worker) &&
           seat_has_time(seat, wish->length_ms) &&
           (!seat->waiting || gives_way(seat->waiting->lane->share, wish->lane->share));
}

bool seat_serves(const struct seat *seat, const struct wish *wish)
{
    return is_open(seat, wish) && notes_suits(wish->lane, seat->note, seat->worker, seat->slot);
}

static int64_t worker_cost_ms(const struct seat *seat, const struct wish *wish)
{
    const bool cold = wish->package && !notes_has_package(seat->note, wish->package);

    return (seat->silent ? COST_SILENT_MS : 0) + (cold ? COST_COLD_MS : 0) +
           (cold && seat->wanted ? COST_WANTED_MS : 0);
}

/* Only a seat that would be the best so far is held against the lane's need. */
struct seat *seats_choose(const struct seats *seats, const struct wish *wish)
{
    const struct worker *worker = NULL;
    struct seat *best = NULL;
    int64_t best_ms = INT64_MAX;
    int64_t worker_ms = 0;

    EACH (seat, *seats) {
        if (seat->taken)
            continue;
        if (seat->worker != worker)
            worker_ms = worker_cost_ms(seat, wish);
        worker = seat->worker;

        int64_t cost_ms = worker_ms + seat->free_in_ms;
        if (cost_ms < best_ms && wish->avoid_device &&
            digest_equal(&seat->slot->device, wish->avoid_device))
            cost_ms += COST_AVOIDED_MS;
        if (cost_ms >= best_ms || !seat_serves(seat, wish))
            continue;
        cost_ms += (int64_t)COST_DISTANCE_MS * notes_distance(wish->lane, seat->note, seat->slot);
        if (cost_ms >= best_ms)
            continue;
        best = seat;
        best_ms = cost_ms;
        if (best_ms == 0)
            break;
    }
    return best;
}
