#include "worker/daemon/attempt.h"

#include "common/base/clock.h"
#include "worker/daemon/attempt_parts.h"
#include "worker/daemon/signing.h"

enum {
    FETCH_MS_MAX = 5 * 60 * 1000,
    FETCH_SHARE = 10 /* Nor may it take more than this part of the time to the deadline. */
};

static int read_order(struct attempt *attempt, json_t *document, struct error *err)
{
    const struct order *order = &attempt->order;

    if (order_decode(document, &attempt->order, err) < 0)
        return -1;
    if ((size_t)order->slot >= attempt->worker->inventory->slots.count)
        return FAIL(err, "there is no slot %d", order->slot);
    if (order->profile.device != attempt_slot(attempt)->kind)
        return FAIL(err, "the profile %s is not for a %s device", order->profile.name,
                    device_kind_names[attempt_slot(attempt)->kind]);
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
        attempt_release(attempt, true, err.text);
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

/* The deadline is for building and running. A worker with a faster link may take the job now, and
 * if it comes back, it has all its time again. */
static void limit_fetch(struct attempt *attempt, struct loop *loop)
{
    if (clock_ms() < attempt->fetch_until_ms)
        loop_wake_at(loop, attempt->fetch_until_ms);
    else if (job_package_put_aside(&attempt->package))
        attempt_release(attempt, false, "its package is slow to come, and what has come is kept");
}

static void fetch(struct attempt *attempt, struct loop *loop)
{
    struct error err;
    const int fetched =
        job_package_advance(&attempt->package, &attempt->order, attempt->worker->uplink, &err);

    if (fetched < 0)
        attempt_release(attempt, true, err.text);
    if (fetched == 0)
        limit_fetch(attempt, loop);
    if (fetched <= 0)
        return;
    attempt->state = ATTEMPT_WAITING;
    attempt_reporter_progress(&attempt->reporter, &(struct progress){PHASE_FETCHED});
}

static void conclude(struct attempt *attempt)
{
    struct worker *worker = attempt->worker;
    const size_t count = attempt->order.records.count;
    AUTO(buffer_free) struct buffer result = {0};
    AUTO(buffer_free) struct buffer vetoes = {0};
    size_t passed = 0;
    struct error err;

    for (size_t i = 0; i < count; i++)
        passed += outcomes_outcome(runner_outcomes(attempt->runner), i)->status == RUN_PASSED;
    /* Python kernels write to their cache as they run, so a full disk may be what failed them. */
    if (passed < count && attempt->resources.python && disk_look(&worker->disk)) {
        attempt_release(attempt, false, worker->disk.trouble.text);
        return;
    }
    signing_make_result(worker, &attempt->order, &attempt->resources, attempt->runner, &result,
                        &vetoes);
    if (job_resources_check(&attempt->resources, &err) < 0 ||
        spool_add(worker->spool, attempt->id, &result, &err) < 0) {
        attempt_release(attempt, true, err.text);
        return;
    }
    if (vetoes.size > 0 && spool_keep(worker->veto_folder, attempt->id, &vetoes, &err) < 0)
        TELL(SEVERITY_WARNING, attempt, ": no copy of its veto is kept: %s", err.text);
    (void)disk_look(&worker->disk);
    TELL(SEVERITY_INFO, attempt, ": %zu of %zu record%s passed", passed, count,
         text_plural((int64_t)count));
    attempt_end(attempt, ENDING_RESULT);
}

/* Another slot may run what this one only holds. */
static void yield_if_paused(struct attempt *attempt)
{
    const char *why = worker_why_paused(attempt->worker, attempt->order.slot);

    if (why)
        attempt_release(attempt, false, why);
}

void attempt_advance(struct attempt *attempt, struct loop *loop)
{
    if (attempt->state != ATTEMPT_ENDED && clock_ms() >= attempt->deadline_ms)
        attempt_release(attempt, true, "it ran past its deadline");
    if (attempt->state < ATTEMPT_RUNNING)
        yield_if_paused(attempt);
    if (attempt->state == ATTEMPT_FETCHING)
        fetch(attempt, loop);
    if (attempt->state == ATTEMPT_WAITING)
        attempt_prepare(attempt, loop);
    if (attempt->runner)
        attempt_follow_runner(attempt, loop);
    if (attempt->control)
        attempt_follow_control(attempt, loop);
    attempt_slot_state(attempt)->in_line += attempt->state < ATTEMPT_CONTROLLING;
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
        const bool given_up = attempt->hung && !attempt_slot_state(attempt)->quarantine.hung;

        if ((attempt->control || runner_has_children(attempt->runner)) && !given_up)
            return;
        attempt_leave_device(attempt, loop);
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
        attempt_release(attempt, true, err.text);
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
    attempt_end(attempt, ENDING_CANCELLED);
}

void attempt_hand_back(struct attempt *attempt, const char *reason)
{
    if (attempt->state != ATTEMPT_ENDED)
        attempt_release(attempt, false, reason);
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
