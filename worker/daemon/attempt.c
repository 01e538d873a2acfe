#include "worker/daemon/attempt.h"

#include <inttypes.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "worker/daemon/job_package.h"
#include "worker/daemon/signing.h"
#include "worker/uplink/attempt_reporter.h"

enum {
    DOUBT_MS = 1000,
    FETCH_MS_MAX = 5 * 60 * 1000,
    FETCH_SHARE = 10, /* Nor may it take more than this part of the time to the deadline. */
    PACE_EVERY_MS = 250 /* While a build lasts, its slot asks for more and more jobs. */
};

enum attempt_state {
    ATTEMPT_FETCHING,
    ATTEMPT_WAITING,   /* For its turn to be built. */
    ATTEMPT_PREPARING, /* It is being built, or waits for the device. */
    ATTEMPT_RUNNING,
    ATTEMPT_CONTROLLING, /* It has failed, and a control is to show that the machine has not. */
    ATTEMPT_FINISHED,    /* For the rest of this turn, until it is signed. */
    ATTEMPT_ENDED,       /* Its runner may still be waiting for a killed child. */
};

struct attempt {
    struct worker *worker;
    int64_t id;
    enum attempt_state state;
    struct order order;
    int64_t deadline_ms;
    int64_t fetch_until_ms;
    struct attempt_reporter reporter;

    struct job_package package;
    struct job_resources resources;
    struct runner *runner;
    struct control *control;
    struct job_build build;
    int64_t run_since_ms;
    bool hung;
    int64_t doubt_until_ms;
};

static const struct slot_info *slot_of(const struct attempt *attempt)
{
    return &attempt->worker->inventory->slots.items[attempt->order.slot];
}

static struct slot_state *slot_state_of(const struct attempt *attempt)
{
    return &attempt->worker->slots[attempt->order.slot];
}

#define TELL(severity, attempt_, format, ...)                                                   \
    log_line(severity,                                                                          \
             uplink_subject((attempt_)->worker->uplink, (attempt_)->order.job, (attempt_)->id), \
             "attempt %" PRId64 format, (attempt_)->id, __VA_ARGS__)

static void end(struct attempt *attempt, enum attempt_ending ending)
{
    attempt->state = ATTEMPT_ENDED;
    attempt->worker->endings[ending]++;
    if (attempt->runner)
        runner_stop(attempt->runner);
    if (attempt->control)
        control_stop(attempt->control);
    /* Now, so that its end goes before the result or the release. */
    transcript_close(&attempt->reporter.log);
}

static void release(struct attempt *attempt, bool fault, const char *reason)
{
    TELL(fault ? SEVERITY_ERROR : SEVERITY_INFO, attempt, " is released: %s", reason);
    attempt_reporter_release(&attempt->reporter, fault, reason);
    end(attempt, fault ? ENDING_FAULT : ENDING_HANDED_BACK);
}

static int read_order(struct attempt *attempt, json_t *document, struct error *err)
{
    const struct order *order = &attempt->order;

    if (order_decode(document, &attempt->order, err) < 0)
        return -1;
    if ((size_t)order->slot >= attempt->worker->inventory->slots.count)
        return FAIL(err, "there is no slot %d", order->slot);
    if (order->profile.device != slot_of(attempt)->kind)
        return FAIL(err, "the profile %s is not for a %s device", order->profile.name,
                    device_kind_names[slot_of(attempt)->kind]);
    return 0;
}

static int64_t fetch_time_ms(const struct order *order)
{
    const int64_t share_ms = order->deadline_ms / FETCH_SHARE;

    return share_ms < FETCH_MS_MAX ? share_ms : FETCH_MS_MAX;
}

struct attempt *attempt_new(struct worker *worker, json_t *order)
{
    struct attempt *attempt = xcalloc(1, sizeof(*attempt));
    struct error err;

    attempt->worker = worker;
    attempt->id = json_doc_integer(order, "attempt", 0);
    attempt->reporter = (struct attempt_reporter){worker->uplink, attempt->id};
    if (read_order(attempt, order, &err) < 0) {
        error_wrap(&err, "the order cannot be run");
        release(attempt, true, err.text);
        return attempt;
    }
    TELL(SEVERITY_INFO, attempt, ": %zu record%s for slot %d", attempt->order.records.count,
         text_plural((int64_t)attempt->order.records.count), attempt->order.slot);
    attempt->deadline_ms = clock_ms() + attempt->order.deadline_ms;
    attempt->fetch_until_ms = clock_ms() + fetch_time_ms(&attempt->order);
    job_package_start(&attempt->package, &attempt->order, worker->cache_folder);
    return attempt;
}

/* Frees all that only running needs. */
static void clear_away(struct attempt *attempt)
{
    control_destroy(attempt->control);
    attempt->control = NULL;
    runner_destroy(attempt->runner);
    job_resources_free(&attempt->resources);
    attempt->runner = NULL;
    job_package_free(&attempt->package);
    order_free(&attempt->order);
}

void attempt_destroy(struct attempt *attempt)
{
    if (!attempt)
        return;
    clear_away(attempt);
    attempt_reporter_free(&attempt->reporter);
    free(attempt);
}

static void end_build(struct attempt *attempt)
{
    if (attempt->build.since_ms)
        pace_add(&slot_state_of(attempt)->pace.builds, clock_ms() - attempt->build.since_ms);
    attempt->build.since_ms = 0;
}

static void report(void *context, const struct progress *progress)
{
    struct attempt *attempt = context;

    if (progress->phase == PHASE_STARTED || progress->phase == PHASE_TRIAL)
        slot_state_set_busy(slot_state_of(attempt), progress->phase == PHASE_STARTED);
    if (progress->phase == PHASE_BUILT) {
        attempt->build.done = true;
        end_build(attempt);
    }
    if (progress->of_checker)
        return;
    slot_state_of(attempt)->trials += progress->phase == PHASE_STARTED;
    attempt_reporter_progress(&attempt->reporter, progress);
}

/* The deadline is for building and running. A worker with a faster link may take the job now, and
 * if it comes back, it has all its time again. */
static void limit_fetch(struct attempt *attempt, struct loop *loop)
{
    if (clock_ms() < attempt->fetch_until_ms)
        loop_wake_at(loop, attempt->fetch_until_ms);
    else if (job_package_put_aside(&attempt->package))
        release(attempt, false, "its package is slow to come, and what has come is kept");
}

static void fetch(struct attempt *attempt, struct loop *loop)
{
    struct error err;
    const int fetched =
        job_package_advance(&attempt->package, &attempt->order, attempt->worker->uplink, &err);

    if (fetched < 0)
        release(attempt, true, err.text);
    if (fetched == 0)
        limit_fetch(attempt, loop);
    if (fetched <= 0)
        return;
    attempt->state = ATTEMPT_WAITING;
    report(attempt, &(struct progress){PHASE_FETCHED});
}

/* The job may have left the coordinator before it heard of a change. */
static int check_slot(const struct attempt *attempt, struct error *err)
{
    const struct slot_info *slot = slot_of(attempt);
    struct clocks wanted;

    if (profile_clocks(&attempt->order.profile, slot->name, &wanted) &&
        !clocks_match(&slot->clocks, &wanted))
        return FAIL(err, "slot %d now has %s", slot->index, clocks_describe(&slot->clocks).text);
    return 0;
}

static bool is_its_turn(const struct attempt *attempt)
{
    const struct slot_state *slot = slot_state_of(attempt);

    return slot->in_line == 0 && slot_state_is_free(slot);
}

static void take_device(struct attempt *attempt)
{
    slot_state_of(attempt)->user = attempt;
    attempt->state = ATTEMPT_RUNNING;
    attempt->run_since_ms = clock_ms();
}

static void leave_device(struct attempt *attempt, struct loop *loop)
{
    struct slot_state *slot = slot_state_of(attempt);

    if (slot->user != attempt)
        return;
    slot->user = NULL;
    slot_state_set_busy(slot, false);
    if (attempt->hung && slot->quarantine.hung)
        quarantine_on_hung_gone(&slot->quarantine);
    /* An earlier attempt may be waiting for the slot. */
    loop_wake_now(loop);
}

/* It is neither the slot's first attempt nor the next in line. */
static bool is_far(const struct attempt *attempt)
{
    return slot_state_of(attempt)->in_line > 1;
}

void attempt_count_build(const struct attempt *attempt)
{
    if (attempt->state == ATTEMPT_ENDED || !attempt->runner)
        return;

    struct slot_state *slot = slot_state_of(attempt);
    const int64_t age_ms = attempt->build.since_ms ? clock_ms() - attempt->build.since_ms : 0;
    builds_count(&attempt->worker->builds, &attempt->build, &attempt->order.solution);
    if (age_ms > slot->building_ms)
        slot->building_ms = age_ms;
}

/* Without a spare core, building would disturb the trial that runs. */
static void prepare(struct attempt *attempt, struct loop *loop)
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
        release(attempt, false, err.text);
        return;
    }

    AUTO_FREE struct case_list *records = xcalloc(order->records.count, sizeof(*records));
    for (size_t i = 0; i < order->records.count; i++)
        records[i] = order->records.items[i].cases;
    const struct preparation_spec package = {
        .problem = attempt->package.problem,
        .solution = attempt->package.solution,
        .profile = &order->profile,
        .slot = slot_of(attempt),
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

static void conclude(struct attempt *attempt)
{
    struct worker *worker = attempt->worker;
    const size_t count = attempt->order.records.count;
    AUTO(buffer_free) struct buffer result = {0};
    size_t passed = 0;
    struct error err;

    for (size_t i = 0; i < count; i++)
        passed += outcomes_outcome(runner_outcomes(attempt->runner), i)->status == RUN_PASSED;
    /* Python kernels write to their cache as they run, so a full disk may be what failed them. */
    if (passed < count && attempt->resources.python && disk_look(&worker->disk)) {
        release(attempt, false, worker->disk.trouble.text);
        return;
    }
    signing_make_result(worker, &attempt->order, &attempt->resources, attempt->runner, &result);
    if (job_resources_check(&attempt->resources, &err) < 0 ||
        spool_add(worker->spool, attempt->id, &result, &err) < 0) {
        release(attempt, true, err.text);
        return;
    }
    (void)disk_look(&worker->disk);
    TELL(SEVERITY_INFO, attempt, ": %zu of %zu record%s passed", passed, count,
         text_plural((int64_t)count));
    end(attempt, ENDING_RESULT);
}

/* A full disk is not held against the job, and pauses the slot only while it lasts. */
static void on_fault(struct attempt *attempt, const char *fault)
{
    const bool full = disk_look(&attempt->worker->disk);

    release(attempt, !full, fault);
    if (!full)
        worker_on_fault(attempt->worker, attempt->order.slot, fault);
}

static void on_runner_end(struct attempt *attempt, enum runner_state state)
{
    const struct runner *runner = attempt->runner;

    end_build(attempt);
    if (state == RUNNER_DONE && attempt->build.done)
        pace_add(&slot_state_of(attempt)->pace.runs, clock_ms() - attempt->run_since_ms);
    if (state == RUNNER_DONE)
        attempt->state = ATTEMPT_FINISHED;
    else if (state == RUNNER_FAULT)
        on_fault(attempt, runner_fault(runner));
    else /* It is not held against the job: the slot takes no other until it is fit. */
        release(attempt, false, runner_fault(runner));
    if (!runner_check(runner))
        return;

    AUTO(buffer_free) struct buffer disturbance = {0};
    const bool timed = state == RUNNER_DONE && runner_find_trouble(runner, &disturbance);
    quarantine_after_check(&slot_state_of(attempt)->quarantine, runner_check(runner));
    quarantine_after_trials(&slot_state_of(attempt)->quarantine,
                            runner_health(runner, 0).hardware_fault, timed,
                            buffer_text(&disturbance));
}

static void on_hung(struct attempt *attempt)
{
    attempt->hung = true;
    quarantine_on_hung(&slot_state_of(attempt)->quarantine);
    if (attempt->state != ATTEMPT_ENDED)
        release(attempt, true, slot_state_of(attempt)->quarantine.reason);
}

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
static bool is_in_doubt(struct attempt *attempt, enum runner_state state, struct loop *loop)
{
    if (!attempt->worker->is_pilot || attempt->state == ATTEMPT_ENDED ||
        !went_wrong(attempt, state))
        return false;
    if (attempt->worker->stopping) {
        release(attempt, false, "it failed while the worker was being stopped");
        return false;
    }
    if (!attempt->doubt_until_ms)
        attempt->doubt_until_ms = clock_ms() + DOUBT_MS;
    loop_wake_at(loop, attempt->doubt_until_ms);
    return clock_ms() < attempt->doubt_until_ms;
}

/* A record that has not failed shows as much as a control would, and after a hardware fault the
 * rerun blames nobody. */
static bool needs_control(const struct attempt *attempt)
{
    return attempt->state == ATTEMPT_FINISHED &&
           count_failures(attempt) == attempt->order.records.count &&
           !*runner_health(attempt->runner, 0).hardware_fault;
}

static void start_control(struct attempt *attempt)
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
                                      slot_of(attempt)->kind, attempt->build.done),
    };

    attempt->control =
        control_start(&spec, quarantine_recent_check(&slot_state_of(attempt)->quarantine));
    attempt->state = ATTEMPT_CONTROLLING;
}

/* It is held against the job only if its trial has left the slot like this before. */
static void on_failed_control(struct attempt *attempt)
{
    struct slot_state *slot = slot_state_of(attempt);
    const bool again =
        attempt->build.done && digest_equal(&slot->suspect, &attempt->order.solution);

    if (disk_look(&attempt->worker->disk)) {
        release(attempt, false, attempt->worker->disk.trouble.text);
        return;
    }
    slot->suspect = attempt->order.solution;
    outage_begin(&slot->outage, attempt->control);
    release(attempt, again, control_failure(attempt->control));
}

static void follow_control(struct attempt *attempt, struct loop *loop)
{
    const enum control_state state = control_advance(attempt->control, loop);

    if (!attempt->hung && control_is_hung(attempt->control))
        on_hung(attempt);
    if (state == CONTROL_BUSY) {
        /* Without a spare core, a build would disturb the next trial. */
        if (!control_uses_device(attempt->control) &&
            cores_are_apart(attempt->worker->cores, attempt->order.slot))
            leave_device(attempt, loop);
        return;
    }
    if (attempt->state == ATTEMPT_CONTROLLING && state == CONTROL_PASSED)
        attempt->state = ATTEMPT_FINISHED;
    else if (attempt->state == ATTEMPT_CONTROLLING)
        on_failed_control(attempt);
    control_destroy(attempt->control);
    attempt->control = NULL;
    leave_device(attempt, loop);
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

static void follow_runner(struct attempt *attempt, struct loop *loop)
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
        runner_grant(attempt->runner, quarantine_recent_check(&slot_state_of(attempt)->quarantine));
        state = runner_advance(attempt->runner, loop);
    }
    if (attempt->control)
        return;
    if (!attempt->hung && runner_is_hung(attempt->runner))
        on_hung(attempt);
    if (state == RUNNER_BUSY || is_in_doubt(attempt, state, loop))
        return;
    if (attempt->state != ATTEMPT_ENDED)
        on_runner_end(attempt, state);
    if (needs_control(attempt))
        start_control(attempt);
    else
        leave_device(attempt, loop);
}

/* Another slot may run what this one only holds. */
static void yield_if_paused(struct attempt *attempt)
{
    const char *why = worker_why_paused(attempt->worker, attempt->order.slot);

    if (why)
        release(attempt, false, why);
}

void attempt_advance(struct attempt *attempt, struct loop *loop)
{
    if (attempt->state != ATTEMPT_ENDED && clock_ms() >= attempt->deadline_ms)
        release(attempt, true, "it ran past its deadline");
    if (attempt->state < ATTEMPT_RUNNING)
        yield_if_paused(attempt);
    if (attempt->state == ATTEMPT_FETCHING)
        fetch(attempt, loop);
    if (attempt->state == ATTEMPT_WAITING)
        prepare(attempt, loop);
    if (attempt->runner)
        follow_runner(attempt, loop);
    if (attempt->control)
        follow_control(attempt, loop);
    slot_state_of(attempt)->in_line += attempt->state < ATTEMPT_CONTROLLING;
    if (attempt->state < ATTEMPT_FINISHED)
        loop_wake_at(loop, attempt->deadline_ms);
}

void attempt_settle(struct attempt *attempt, struct loop *loop)
{
    if (attempt->state == ATTEMPT_FINISHED)
        conclude(attempt);
    if (attempt->state != ATTEMPT_ENDED)
        return;
    if (attempt->runner) {
        /* An operator who resumes the slot has given up on its hung process. */
        const bool given_up = attempt->hung && !slot_state_of(attempt)->quarantine.hung;

        if ((attempt->control || runner_has_children(attempt->runner)) && !given_up)
            return;
        leave_device(attempt, loop);
        attempt->worker->disk.cache_grew = true;
    }
    clear_away(attempt);
}

void attempt_flush(struct attempt *attempt)
{
    attempt_reporter_flush(&attempt->reporter, attempt->state == ATTEMPT_ENDED,
                           spool_has(attempt->worker->spool, attempt->id));
}

void attempt_on_welcome(struct attempt *attempt)
{
    attempt_reporter_repeat_log(&attempt->reporter);
}

void attempt_on_blob(struct attempt *attempt, const struct message *blob)
{
    struct error err;

    if (attempt->state == ATTEMPT_FETCHING &&
        job_package_on_blob(&attempt->package, attempt->worker->uplink, blob, &err) < 0)
        release(attempt, true, err.text);
}

void attempt_on_repeat(struct attempt *attempt)
{
    attempt_reporter_repeat_release(&attempt->reporter);
}

void attempt_cancel(struct attempt *attempt, const char *reason)
{
    if (attempt->state == ATTEMPT_ENDED)
        return;
    TELL(SEVERITY_INFO, attempt, " is cancelled: %s", reason);
    end(attempt, ENDING_CANCELLED);
}

void attempt_hand_back(struct attempt *attempt, const char *reason)
{
    if (attempt->state != ATTEMPT_ENDED)
        release(attempt, false, reason);
}

int64_t attempt_id(const struct attempt *attempt)
{
    return attempt->id;
}

bool attempt_has_ended(const struct attempt *attempt)
{
    return attempt->state == ATTEMPT_ENDED;
}

bool attempt_is_held(const struct attempt *attempt)
{
    return attempt->state != ATTEMPT_ENDED || attempt->reporter.release_waits;
}

bool attempt_is_spent(const struct attempt *attempt)
{
    return attempt->state == ATTEMPT_ENDED && !attempt->runner &&
           attempt_reporter_is_empty(&attempt->reporter);
}

bool attempt_cannot_work_alone(const struct attempt *attempt)
{
    return attempt->state == ATTEMPT_FETCHING || attempt_has_ended(attempt);
}
