/* Before a failure becomes a result: neither a signal nor the machine may have caused it. */
#include "common/base/clock.h"
#include "worker/daemon/attempt_parts.h"

enum {
    DOUBT_MS = 1000
};

static size_t count_failures(const struct attempt *attempt)
{
    size_t count = 0;

    for (size_t i = 0; i < attempt->order.records.count; i++)
        count += outcomes_broke_off(runner_outcomes(attempt->runner), i);
    return count;
}

static bool went_wrong(const struct attempt *attempt, enum runner_state state)
{
    AUTO(buffer_free) struct buffer disturbance = {0};

    if (state != RUNNER_DONE || count_failures(attempt) > 0)
        return true;
    runner_find_trouble(attempt->runner, &disturbance);
    return disturbance.size > 0;
}

/* A batch system ends a job by signalling all its processes, in any order. A trial that dies of
 * that must not be blamed on its kernel, so a failure waits for the worker's own signal. */
bool attempt_is_in_doubt(struct attempt *attempt, enum runner_state state, struct loop *loop)
{
    if (!attempt->worker->is_pilot || attempt->state == ATTEMPT_ENDED ||
        !went_wrong(attempt, state))
        return false;
    if (attempt->worker->stopping) {
        attempt_release(attempt, false, "it failed while the worker was being stopped");
        return false;
    }
    if (!attempt->doubt_until_ms)
        attempt->doubt_until_ms = clock_ms() + DOUBT_MS;
    loop_wake_at(loop, attempt->doubt_until_ms);
    return clock_ms() < attempt->doubt_until_ms;
}

/* A record that has not failed shows as much as a control would, and after a hardware fault the
 * rerun blames nobody. */
bool attempt_needs_control(const struct attempt *attempt)
{
    return attempt->state == ATTEMPT_FINISHED &&
           count_failures(attempt) == attempt->order.records.count &&
           !*runner_health(attempt->runner, 0).hardware_fault;
}

void attempt_start_control(struct attempt *attempt)
{
    const struct worker *worker = attempt->worker;
    const struct control_spec spec = {
        .inventory = worker->inventory,
        .slot = attempt->order.slot,
        .cores = &worker->cores->of_slot[attempt->order.slot],
        .python = attempt->resources.python,
        .cache_folder = worker->cache_folder,
        .scratch_folder = worker->scratch_folder,
        .packages = known_good_choose(attempt->package.problem, attempt->package.solution,
                                      attempt_slot(attempt)->kind, attempt->build.done),
    };

    attempt->control =
        control_start(&spec, quarantine_recent_check(&attempt_slot_state(attempt)->quarantine));
    attempt->state = ATTEMPT_CONTROLLING;
}

/* It is held against the job only if its trial has left the slot like this before. */
static void on_failed_control(struct attempt *attempt)
{
    struct slot_state *slot = attempt_slot_state(attempt);
    const bool again =
        attempt->build.done && digest_equal(&slot->suspect, &attempt->order.solution);

    if (disk_look(&attempt->worker->disk)) {
        attempt_release(attempt, false, attempt->worker->disk.trouble.text);
        return;
    }
    slot->suspect = attempt->order.solution;
    outage_begin(&slot->outage, attempt->control);
    attempt_release(attempt, again, control_failure(attempt->control));
}

void attempt_follow_control(struct attempt *attempt, struct loop *loop)
{
    const enum control_state state = control_advance(attempt->control, loop);

    if (!attempt->hung && control_is_hung(attempt->control))
        attempt_on_hung(attempt);
    if (state == CONTROL_BUSY) {
        /* Without a spare core, a build would disturb the next trial. */
        if (!control_uses_device(attempt->control) &&
            cores_are_apart(attempt->worker->cores, attempt->order.slot))
            attempt_leave_device(attempt, loop);
        return;
    }
    if (attempt->state == ATTEMPT_CONTROLLING && state == CONTROL_PASSED)
        attempt->state = ATTEMPT_FINISHED;
    else if (attempt->state == ATTEMPT_CONTROLLING)
        on_failed_control(attempt);
    control_destroy(attempt->control);
    attempt->control = NULL;
    attempt_leave_device(attempt, loop);
}
