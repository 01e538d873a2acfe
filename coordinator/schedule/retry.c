/* The part of the step that ends attempts without a result. A lost worker is not the kernel's
 * fault: the job is retried, and no verdict is made. */
#include "coordinator/schedule/turn.h"

#include <assert.h>

enum {
    RETRY_DELAY_MS = 500
};

static void requeue(struct turn *turn, struct fleet_worker *worker, struct lease *lease,
                    int64_t delay_ms)
{
    const bool faulty = lease->ending != ENDING_RELEASED && lease->ending != ENDING_CANCELLED;
    const int faults = lease->faults + faulty;
    struct decision move = {DECISION_MOVE_JOB,
                            .move = {lease->job, JOB_LEASED, .faults = faults, delay_ms}};
    const bool moves = job_next_state(
        JOB_LEASED, faults < JOB_FAULTS_MAX ? EVENT_ATTEMPT_ENDED : EVENT_OUT_OF_RETRIES,
        &move.move.to);

    assert(moves);
    if (delay_ms > 0)
        move.move.avoid_device = lease->device;
    turn_end_attempt(turn, worker, lease, lease->ending, lease->detail);
    turn_add(turn, move);
}

/* The first attempt of its slot, if it waits for that; or NULL. */
static const struct lease *waits_for(const struct fleet_worker *worker, const struct lease *lease)
{
    const struct attempt_placement *state = lease->placement;
    const struct lease *first = lease_first(worker, lease->slot);

    return first == lease || (state && state->started) ? NULL : first;
}

/* A job that was only held ahead has not taken its worker down. */
static void excuse(const struct fleet_worker *worker, struct lease *lease)
{
    const struct lease *first = waits_for(worker, lease);

    if (!first)
        return;
    /* One that no heartbeat has listed runs out later, when it would seem to be the first. */
    if (first->ending == ENDING_LOST && lease->offer)
        lease_mark(lease, ENDING_LOST, "its worker was lost");
    if (lease->ending == ENDING_LOST || lease->ending == ENDING_OVERDUE)
        lease->ending = ENDING_RELEASED;
}

static bool has_endings(const struct fleet_worker *worker)
{
    EACH (lease, worker->leases)
        if (lease->ending != ENDING_NONE)
            return true;
    return false;
}

void retry_ended_attempts(struct turn *turn, struct fleet *fleet)
{
    EACH (entry, fleet->workers) {
        struct fleet_worker *worker = *entry;

        if (!has_endings(worker))
            continue;
        EACH (lease, worker->leases)
            excuse(worker, lease);
        for (size_t i = worker->leases.count; i > 0; i--) {
            struct lease *lease = &worker->leases.items[i - 1];

            if (lease->ending != ENDING_NONE)
                requeue(turn, worker, lease, (int64_t)RETRY_DELAY_MS << lease->faults);
        }
    }
}

void retry_take_back(struct turn *turn, struct fleet_worker *worker, int64_t attempt,
                     const char *why)
{
    struct lease *lease = lease_find(worker, attempt);

    lease_mark(lease, ENDING_RELEASED, why);
    requeue(turn, worker, lease, 0);
}
