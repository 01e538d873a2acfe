/* An attempt's build, its turn on the device and its trials. */
#include "common/base/clock.h"
#include "worker/daemon/attempt_parts.h"

enum {
    PACE_EVERY_MS = 250 /* While a build lasts, its slot asks for more and more jobs. */
};

static void end_build(struct attempt *attempt)
{
    if (attempt->build.since_ms)
        pace_add(&attempt_slot_state(attempt)->pace.builds, clock_ms() - attempt->build.since_ms);
    attempt->build.since_ms = 0;
}

static void report(void *context, const struct progress *progress)
{
    struct attempt *attempt = context;

    if (progress->phase == PHASE_STARTED || progress->phase == PHASE_TRIAL)
        slot_state_set_busy(attempt_slot_state(attempt), progress->phase == PHASE_STARTED);
    if (progress->phase == PHASE_BUILT) {
        attempt->build.done = true;
        end_build(attempt);
    }
    if (progress->of_checker)
        return;
    attempt_slot_state(attempt)->trials += progress->phase == PHASE_STARTED;
    attempt_reporter_progress(&attempt->reporter, progress);
}

/* The job may have left the coordinator before it heard of a change. */
static int check_slot(const struct attempt *attempt, struct error *err)
{
    const struct slot_info *slot = attempt_slot(attempt);
    struct clocks wanted;

    if (profile_clocks(&attempt->order.profile, slot->name, &wanted) &&
        !clocks_match(&slot->clocks, &wanted))
        return FAIL(err, "slot %d now has %s", slot->index, clocks_describe(&slot->clocks).text);
    return 0;
}

static bool is_its_turn(const struct attempt *attempt)
{
    const struct slot_state *slot = attempt_slot_state(attempt);

    return slot->in_line == 0 && slot_state_is_free(slot);
}

static void take_device(struct attempt *attempt)
{
    attempt_slot_state(attempt)->user = attempt;
    attempt->state = ATTEMPT_RUNNING;
    attempt->run_since_ms = clock_ms();
}

/* It is neither the slot's first attempt nor the next in line. */
static bool is_far(const struct attempt *attempt)
{
    return attempt_slot_state(attempt)->in_line > 1;
}

void attempt_count_build(const struct attempt *attempt)
{
    if (attempt->state == ATTEMPT_ENDED || !attempt->runner)
        return;

    struct slot_state *slot = attempt_slot_state(attempt);
    const int64_t age_ms = attempt->build.since_ms ? clock_ms() - attempt->build.since_ms : 0;
    builds_count(&attempt->worker->builds, &attempt->build, &attempt->order.solution);
    if (age_ms > slot->building_ms)
        slot->building_ms = age_ms;
}

/* Without a spare core, building would disturb the trial that runs. */
void attempt_prepare(struct attempt *attempt, struct loop *loop)
{
    struct worker *worker = attempt->worker;
    const struct order *order = &attempt->order;
    const bool ahead = cores_are_apart(worker->cores, order->slot);
    struct error err;

    if (!ahead && !is_its_turn(attempt))
        return;
    if (is_far(attempt) && !builds_allow_early(&worker->builds, &attempt->build, &order->solution,
                                               &worker->cores->spare, loop))
        return;
    if (check_slot(attempt, &err) < 0 ||
        job_resources_make(worker->inventory, worker->data, order, attempt->package.problem,
                           &attempt->resources, &err) < 0) {
        attempt_release(attempt, false, err.text);
        return;
    }

    AUTO_FREE struct case_list *records = xcalloc(order->records.count, sizeof(*records));
    for (size_t i = 0; i < order->records.count; i++)
        records[i] = order->records.items[i].cases;
    const struct preparation_spec package = {
        .problem = attempt->package.problem,
        .solution = attempt->package.solution,
        .profile = &order->profile,
        .slot = attempt_slot(attempt),
        .toolchains = &worker->inventory->toolchains,
        .sandbox = &worker->inventory->sandbox,
        .cores = &worker->cores->of_slot[order->slot],
        .python = attempt->resources.python,
        .inputs = attempt->resources.inputs,
        .cache_folder = worker->cache_folder,
        .scratch_folder = worker->scratch_folder,
        .log = &attempt->reporter.log,
        .modules = ahead ? &worker->modules : NULL,
    };
    attempt->runner = runner_start(&(struct runner_spec){
        .package = package,
        .records = records,
        .record_count = order->records.count,
        .baseline_folder = worker->baseline_folder,
        .works_ahead = ahead,
        .is_far = is_far(attempt),
        .case_timeout_ms = CASE_TIMEOUT_MS,
        .report = report,
        .context = attempt,
    });
    attempt->state = ATTEMPT_PREPARING;
    attempt->build.since_ms = clock_ms();
    attempt->build.early = is_far(attempt);
    attempt_count_build(attempt);
    if (!ahead)
        take_device(attempt);
}

/* A full disk is not held against the job, and pauses the slot only while it lasts. */
static void on_fault(struct attempt *attempt, const char *fault)
{
    const bool full = disk_look(&attempt->worker->disk);

    attempt_release(attempt, !full, fault);
    if (!full)
        worker_on_fault(attempt->worker, attempt->order.slot, fault);
}

static void on_runner_end(struct attempt *attempt, enum runner_state state)
{
    const struct runner *runner = attempt->runner;

    end_build(attempt);
    if (state == RUNNER_DONE && attempt->build.done)
        pace_add(&attempt_slot_state(attempt)->pace.runs, clock_ms() - attempt->run_since_ms);
    if (state == RUNNER_DONE)
        attempt->state = ATTEMPT_FINISHED;
    else if (state == RUNNER_FAULT)
        on_fault(attempt, runner_fault(runner));
    else /* It is not held against the job: the slot takes no other until it is fit. */
        attempt_release(attempt, false, runner_fault(runner));
    if (!runner_check(runner))
        return;

    AUTO(buffer_free) struct buffer disturbance = {0};
    const bool timed = state == RUNNER_DONE && runner_find_trouble(runner, &disturbance);
    quarantine_after_check(&attempt_slot_state(attempt)->quarantine, runner_check(runner));
    quarantine_after_trials(&attempt_slot_state(attempt)->quarantine,
                            runner_health(runner, 0).hardware_fault, timed,
                            buffer_text(&disturbance));
}

static void put_off_build(struct attempt *attempt, struct loop *loop)
{
    TELL(SEVERITY_WARNING, attempt, " will be built again: %s",
         "its build did not end well beside others");
    runner_destroy(attempt->runner);
    job_resources_free(&attempt->resources);
    attempt->runner = NULL;
    attempt->resources = (struct job_resources){0};
    attempt->state = ATTEMPT_WAITING;
    loop_wake_now(loop);
}

void attempt_follow_runner(struct attempt *attempt, struct loop *loop)
{
    if (!is_far(attempt))
        runner_come_near(attempt->runner);
    if (attempt->build.since_ms && attempt->state == ATTEMPT_PREPARING) {
        builds_note_crowding(&attempt->worker->builds, &attempt->build);
        loop_wake_at(loop, clock_ms() + PACE_EVERY_MS);
    }

    const bool was_built = attempt->build.done;
    enum runner_state state = runner_advance(attempt->runner, loop);
    if (attempt->state == ATTEMPT_PREPARING && (state == RUNNER_FAULT || state == RUNNER_DONE) &&
        job_build_put_off(&attempt->build, state == RUNNER_FAULT)) {
        put_off_build(attempt, loop);
        return;
    }
    /* Another build may be waiting for this one's end. */
    if (attempt->build.done != was_built)
        loop_wake_now(loop);
    if (attempt->state == ATTEMPT_PREPARING && runner_awaits_device(attempt->runner) &&
        is_its_turn(attempt)) {
        take_device(attempt);
        runner_grant(attempt->runner,
                     quarantine_recent_check(&attempt_slot_state(attempt)->quarantine));
        state = runner_advance(attempt->runner, loop);
    }
    if (attempt->control)
        return;
    if (!attempt->hung && runner_is_hung(attempt->runner))
        attempt_on_hung(attempt);
    if (state == RUNNER_BUSY || attempt_is_in_doubt(attempt, state, loop))
        return;
    if (attempt->state != ATTEMPT_ENDED)
        on_runner_end(attempt, state);
    if (attempt_needs_control(attempt))
        attempt_start_control(attempt);
    else
        attempt_leave_device(attempt, loop);
}
