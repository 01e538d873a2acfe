#include "coordinator/store/turn/turn_read.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "coordinator/store/array.h"
#include "coordinator/store/turn/history.h"
#include "coordinator/store/turn/trust_read.h"

enum {
    TURN_REVIEWS_MAX = 256,
    TURN_STRAYS_MAX = 8,
    TURN_INQUIRIES_MAX = 32,
    DIGEST_START_BYTES = 16, /* They tell nearly all digests apart, without a call. */
};

void turn_read_workers(const struct rows *rows, struct fleet *fleet)
{
    for (size_t row = 0; row < rows_count(rows); row++) {
        struct fleet_worker *worker =
            fleet_enrol(fleet, rows_integer(rows, row, "id"), rows_text(rows, row, "name"),
                        rows_text(rows, row, "link_key"));
        json_auto_t *device_names = rows_json(rows, row, "device_names");
        const char *state = rows_text(rows, row, "state");
        const bool was_admitted = worker->admitted;

        worker->admitted = hex_decode(worker->signing_key.bytes, sizeof(worker->signing_key.bytes),
                                      rows_text(rows, row, "signing_key")) &&
                           (text_equal(state, "approved") || text_equal(state, "draining"));
        worker->revoked = text_equal(state, "revoked");
        worker->takes_jobs = worker->admitted && text_equal(state, "approved");
        worker->resumes = rows_integer(rows, row, "resumes");
        worker->owner = rows_integer(rows, row, "owner_id");
        worker->may_lack_sandbox = rows_flag(rows, row, "unsandboxed");
        worker->has_lifetime = rows_flag(rows, row, "has_lifetime");
        worker->excused = rows_flag(rows, row, "excused");
        if (!worker->last_session && rows_text(rows, row, "session")) {
            worker->last_session = xstrdup(rows_text(rows, row, "session"));
            worker->awaited = rows_flag(rows, row, "connected");
        }
        if (was_admitted && !worker->admitted)
            fleet_dismiss(fleet, worker,
                          text_equal(state, "revoked") ? "the worker was revoked"
                                                       : "the worker was retired");
        strings_free(&worker->device_names);
        json_doc_to_strings(device_names, &worker->device_names);
    }
}

void turn_read_invitations(const struct rows *rows, struct fleet *fleet)
{
    for (size_t row = 0; row < rows_count(rows); row++)
        fleet_add_invitation(fleet, rows_integer(rows, row, "id"),
                             rows_text(rows, row, "link_key"));
}

void turn_read_leases(const struct rows *rows, int64_t now_ms, struct fleet *fleet)
{
    for (size_t row = 0; row < rows_count(rows); row++) {
        const int64_t worker_id = rows_integer(rows, row, "worker_id");
        const int64_t shown_ms = rows_integer(rows, row, "shown_ms");
        const struct lease lease = {
            .attempt = rows_integer(rows, row, "id"),
            .job = rows_integer(rows, row, "job_id"),
            .faults = (int)rows_integer(rows, row, "faults"),
            .slot = (int)rows_integer(rows, row, "slot_index"),
            .device = rows_digest(rows, row, "device_hash"),
            .problem = rows_digest(rows, row, "problem_digest"),
            .solution = rows_digest(rows, row, "solution_digest"),
            .expires_ms = now_ms + fleet->lease_ms,
            .deadline_ms = now_ms + rows_integer(rows, row, "left_ms"),
            .allowed_ms = rows_integer(rows, row, "allowed_ms"),
            .started_ms = shown_ms < 0 ? 0 : now_ms - shown_ms,
        };

        EACH (worker, fleet->workers)
            if ((*worker)->id == worker_id)
                *LIST_ADD(&(*worker)->leases) = lease;
    }
}

static void read_cancelled(const struct rows *rows, const struct fleet *fleet)
{
    for (size_t row = 0; row < rows_count(rows); row++) {
        const struct fleet_worker *worker = fleet_find(fleet, rows_text(rows, row, "link_key"));
        struct lease *lease = worker ? lease_find(worker, rows_integer(rows, row, "id")) : NULL;

        if (lease)
            lease_mark(lease, ENDING_CANCELLED, rows_text(rows, row, "reason"));
    }
}

static bool wants_jobs(const struct heads *heads)
{
    EACH (head, *heads)
        if (head->jobs > 0)
            return true;
    return false;
}

static const struct rows *ask_priorities(struct batch *batch, const struct shares *shares)
{
    json_auto_t *campaigns = json_array();

    EACH (share, *shares)
        json_array_append_new(campaigns, json_integer((*share)->campaign));
    return batch_add(batch, SQL_TURN_PRIORITIES, P_JSON(campaigns));
}

/* The submission's lease, if that has its job's facts. */
static const struct lease *informed_lease(const struct submission *submission)
{
    const struct lease *lease = lease_find(submission->worker, submission->attempt);

    return lease && lease->facts ? lease : NULL;
}

static bool repeats_an_earlier(const struct turn *turn, const struct submission *submission)
{
    for (const struct submission *other = turn->submissions.items; other < submission; other++)
        if (other->attempt == submission->attempt && other->worker == submission->worker)
            return true;
    return false;
}

static bool may_be_incorrect(const struct submission *submission)
{
    if (!submission->unsealed)
        return true;
    EACH (entry, submission->unsealed->reruns)
        if (entry->rerun.outcome.status != RUN_PASSED)
            return true;
    return false;
}

/* The columns of the records whose jobs' facts are known. */
struct known_records {
    struct array submissions, jobs, lanes, packages, digests, bindings;
};

static void known_records_free(struct known_records *known)
{
    array_free(&known->submissions);
    array_free(&known->jobs);
    array_free(&known->lanes);
    array_free(&known->packages);
    array_free(&known->digests);
    array_free(&known->bindings);
}

static void add_known(struct known_records *known, int64_t submission,
                      const struct leased_job *facts)
{
    EACH (record, facts->job.records) {
        array_add_integer(&known->submissions, submission);
        array_add_integer(&known->jobs, facts->job.id);
        array_add_integer(&known->lanes, facts->lane);
        array_add_integer(&known->packages, facts->job.package);
        array_add_text(&known->digests, record->order.record.text);
        array_add_text(&known->bindings, binding_names[record->order.binding]);
    }
}

struct turn_rows turn_read_ask(struct batch *batch, const struct turn *turn,
                               const struct fleet *fleet, const struct heads *wanted,
                               enum scope scope)
{
    const bool acts = scope == SCOPE_ACTS;
    json_auto_t *attempts = json_array();
    json_auto_t *heads = json_array();
    AUTO(known_records_free) struct known_records known = {0};
    AUTO(array_free) struct array requeued = {0};
    bool needs_errors = false;
    struct turn_rows rows = {0};

    EACH (head, *wanted)
        json_array_append_new(heads,
                              json_pack("{sI sI sI}", "lane", (json_int_t)head->lane, "jobs",
                                        (json_int_t)head->jobs, "floor", (json_int_t)head->floor));
    EACH (job, wanted->requeued)
        array_add_integer(&requeued, *job);
    EACH (submission, turn->submissions) {
        const struct lease *lease = informed_lease(submission);

        needs_errors = needs_errors || may_be_incorrect(submission);
        if (!lease)
            json_array_append_new(attempts, json_integer(submission->attempt));
        else if (!repeats_an_earlier(turn, submission))
            add_known(&known, submission - turn->submissions.items, lease->facts);
    }
    /* Reviews come first. Each later query then sees their causes too, so the turn that ends a
     * review cannot store a rerun which that review should have covered. */
    if (acts) {
        batch_add(batch, SQL_REVIEWS_SPREAD);
        rows.reviews = batch_add(batch, SQL_REVIEWS_TAKE, P_INTEGER(TURN_REVIEWS_MAX));
        rows.workers = batch_add(batch, SQL_LEADER_WORKERS);
        rows.strays = batch_add(batch, SQL_STRAYS_TAKE, P_INTEGER(TURN_STRAYS_MAX));
        rows.invitations = batch_add(batch, SQL_LEADER_INVITATIONS);
        rows.devices = batch_add(batch, SQL_TRUST_DEVICES, P_INTEGER(fleet->last_device));
        rows.doubts = batch_add(batch, SQL_TRUST_DOUBTS);
        rows.cancelled = batch_add(batch, SQL_LEADER_CANCELLED);
        rows.priorities = ask_priorities(batch, &turn->placing->shares);
    }
    if (scope >= SCOPE_INQUIRIES)
        rows.inquiries = batch_add(batch, SQL_INQUIRIES_TAKE, P_INTEGER(TURN_INQUIRIES_MAX),
                                   P_INTEGER(INQUIRY_RECORDS_MAX));
    rows.newest_job = batch_add(batch, SQL_TURN_NEWEST_JOB);
    rows.lanes = batch_add(batch, SQL_TURN_LANES, P_JSON(attempts), P_JSON(heads),
                           P_INTEGER(wanted->newest_job), array_integers(&known.lanes),
                           array_integers(&requeued));
    rows.stopped = batch_add(batch, SQL_TURN_STOPPED);
    if (acts || wanted->anew || turn->submissions.count > 0 || wants_jobs(wanted))
        rows.jobs = batch_add(
            batch, SQL_TURN_JOBS, P_JSON(attempts), P_JSON(heads),
            P_FLAG(turn->needs_past_duration),
            P_INTEGER((acts || wanted->anew) && wanted->newest_job == 0 ? NEW_LANE_JOBS : 0),
            P_FLAG(needs_errors), array_integers(&known.submissions), array_integers(&known.jobs),
            array_integers(&known.lanes), array_integers(&known.packages),
            array_texts(&known.digests), array_texts(&known.bindings), P_FLAG(acts));
    if (json_array_size(attempts) > 0)
        rows.attempts = batch_add(batch, SQL_TURN_ATTEMPTS, P_JSON(attempts));
    return rows;
}

static json_t *keep_json(struct turn *turn, const struct rows *rows, size_t row, const char *column)
{
    return arena_take_json(&turn->arena, rows_json(rows, row, column));
}

static int read_lane(const struct rows *rows, size_t row, struct turn *turn, struct error *err)
{
    struct lane *lane = arena_calloc(&turn->arena, 1, sizeof(*lane));

    lane->id = rows_integer(rows, row, "id");
    lane->campaign = rows_integer(rows, row, "campaign_id");
    lane->target = (enum level)text_index(level_names, rows_text(rows, row, "target"));
    lane->open = rows_flag(rows, row, "open");
    lane->paired = rows_flag(rows, row, "paired");
    lane->first_job = rows_integer(rows, row, "first_job");
    lane->priority = (int)rows_integer(rows, row, "priority");
    lane->budget_ms = rows_integer(rows, row, "budget_ms");
    lane->spent_ms = rows_integer(rows, row, "spent_ms");
    if (lane_route_decode(keep_json(turn, rows, row, "unlike"), &lane->route, err) < 0 ||
        profile_decode(keep_json(turn, rows, row, "profile"), &lane->profile, err) < 0 ||
        need_decode(keep_json(turn, rows, row, "need"), &lane->need, err) < 0)
        return FAIL_WRAP(err, "lane %" PRId64 " was queued by a later version", lane->id);
    *LIST_ADD(&turn->lanes) = lane;
    return 0;
}

static void destroy_record(void *record)
{
    free(((struct record_state *)record)->history.reruns.items);
    free(record);
}

static struct record_state *read_record(const struct rows *rows, size_t row, struct turn *turn)
{
    const struct digest digest = rows_digest(rows, row, "run_digest");

    EACH (job, turn->jobs)
        EACH (held, (*job)->records)
            if (memcmp(&held->order.record, &digest, DIGEST_START_BYTES) == 0 &&
                digest_equal(&held->order.record, &digest))
                return held->state;

    struct record_state *record =
        arena_take_with(&turn->arena, xcalloc(1, sizeof(*record)), destroy_record);

    record->digest = digest;
    record->claimed_ns = rows_number(rows, row, "claimed_ns");
    record->withdrawn = rows_flag(rows, row, "withdrawn");
    record->stored.level = (enum level)text_index(level_names, rows_text(rows, row, "level"));
    record->stored.disputed = rows_flag(rows, row, "disputed");
    history_read(rows, row, &record->history);
    return record;
}

static void destroy_job(void *job)
{
    job_free_records(job);
    free(job);
}

/* NULL for a job that the row describes itself. */
static const struct leased_job *known_facts(const struct rows *rows, size_t row,
                                            const struct turn *turn)
{
    if (!rows_text(rows, row, "submission"))
        return NULL;
    return informed_lease(&turn->submissions.items[rows_integer(rows, row, "submission")])->facts;
}

static void read_job_facts(const struct rows *rows, size_t row, struct job *job)
{
    json_auto_t *culprits = rows_json(rows, row, "culprits");
    json_auto_t *past_duration = rows_json(rows, row, "past");

    *job = (struct job){
        .id = rows_integer(rows, row, "id"),
        .package = rows_integer(rows, row, "package_id"),
        .problem = rows_digest(rows, row, "problem_digest"),
        .solution = rows_digest(rows, row, "solution_digest"),
        .state = (enum job_state)text_index(job_state_names, rows_text(rows, row, "state")),
        .faults = (int)rows_integer(rows, row, "faults"),
        .at_head = rows_flag(rows, row, "at_head"),
        .avoid_device = rows_digest(rows, row, "avoid_device"),
    };
    for (size_t i = 0; i < JOB_FAULTS_MAX; i++)
        job->culprits.workers[i] = json_doc_integer(json_array_get(culprits, i), "", 0);
    if (past_duration)
        job->past_duration = (struct past_duration){built_integer(past_duration, "rerun_ms"),
                                                    built_integer(past_duration, "cut_ms")};
}

/* NULL for a job whose lane has closed since its head was asked for. */
static struct job *read_job(const struct rows *rows, size_t row, const struct leased_job *facts,
                            struct turn *turn)
{
    const int64_t id = rows_integer(rows, row, "id");
    const int64_t lane_id = rows_integer(rows, row, "lane_id");

    if (turn->jobs.count > 0 && turn->jobs.items[turn->jobs.count - 1]->id == id)
        return turn->jobs.items[turn->jobs.count - 1];
    EACH (lane, turn->lanes) {
        if ((*lane)->id != lane_id)
            continue;

        struct job *job = arena_take_with(&turn->arena, xcalloc(1, sizeof(*job)), destroy_job);
        if (facts)
            *job = facts->job;
        else
            read_job_facts(rows, row, job);
        job->records.items = NULL;
        job->records.count = 0;
        job->lane = *lane;
        job->removed = rows_flag(rows, row, "removed");
        *LIST_ADD(&turn->jobs) = job;
        return job;
    }
    return NULL;
}

static void read_job_record(const struct rows *rows, size_t row, struct turn *turn)
{
    const struct leased_job *facts = known_facts(rows, row, turn);
    struct job *job = read_job(rows, row, facts, turn);

    if (!job)
        return;

    struct job_record record = {.state = read_record(rows, row, turn),
                                .contradicted = rows_flag(rows, row, "contradicted"),
                                .wrong_profile = rows_flag(rows, row, "wrong_profile"),
                                .published_error = rows_number(rows, row, "published_error"),
                                .open = rows_flag(rows, row, "open") ||
                                        job->lane->route.purpose >= PURPOSE_PAIRED};
    if (facts) {
        /* They come in the same order each time. */
        record.order = order_record_copy(&facts->job.records.items[job->records.count].order);
        assert(digest_equal(&record.order.record, &record.state->digest));
    } else {
        json_auto_t *cases = rows_json(rows, row, "cases");

        record.order.record = record.state->digest;
        record.order.binding =
            (enum binding)text_index(binding_names, rows_text(rows, row, "binding"));
        case_list_decode(cases, &record.order.cases);
    }
    *LIST_ADD(&job->records) = record;
}

static int add_attempt(struct turn *turn, struct answered_attempt attempt, int64_t job_id,
                       struct error *err)
{
    EACH (job, turn->jobs)
        if ((*job)->id == job_id)
            attempt.job = *job;
    *LIST_ADD(&turn->attempts) = attempt;
    return attempt.job ? 0 : FAIL(err, "the job of attempt %" PRId64 " is missing", attempt.id);
}

/* While it lives it has no result, and none has been refused. */
static int recall_attempt(const struct submission *submission, struct turn *turn, struct error *err)
{
    const struct lease *lease = informed_lease(submission);

    if (!lease)
        return 0;

    json_t *records = arena_take_json(&turn->arena, json_array());
    EACH (record, lease->facts->job.records)
        if (record->chosen)
            json_array_append_new(records, json_string_nocheck(record->order.record.text));
    return add_attempt(turn,
                       (struct answered_attempt){
                           lease->attempt,
                           .witness = {submission->worker->id, lease->facts->host, lease->device},
                           lease->facts->nonce,
                           {records}},
                       lease->job, err);
}

static int read_attempt(const struct rows *rows, size_t row, struct turn *turn, struct error *err)
{
    struct answered_attempt attempt = {
        .id = rows_integer(rows, row, "id"),
        .witness = {rows_integer(rows, row, "worker_id"), rows_digest(rows, row, "host_hash"),
                    rows_digest(rows, row, "device_hash")},
        .records.list = keep_json(turn, rows, row, "run_digests"),
        .result = rows_digest(rows, row, "result_digest"),
        .refused = rows_flag(rows, row, "refused"),
    };

    TEXT_COPY(attempt.nonce.text, rows_text(rows, row, "nonce"));
    return add_attempt(turn, attempt, rows_integer(rows, row, "job_id"), err);
}

static void read_review(const struct rows *rows, size_t row, struct turn *turn)
{
    struct review review = {read_record(rows, row, turn), rows_integer(rows, row, "act_id")};
    const char *cause = rows_text(rows, row, "cause");
    const json_t *closed = keep_json(turn, rows, row, "closed");
    size_t index;
    json_t *entry;

    json_array_foreach (closed, index, entry)
        *LIST_ADD(&review.closures) =
            (struct closure){built_integer(entry, "campaign"),
                             (enum level)text_index(level_names, built_text(entry, "target")),
                             built_text(entry, "outcome"),
                             digest_from_text(built_text(entry, "problem")),
                             built_integer(entry, "package"),
                             json_is_true(built_member(entry, "paired"))};
    review.cause = cause ? arena_strdup(&turn->arena, cause) : NULL;
    *LIST_ADD(&turn->reviews) = review;
}

static void read_strays(const struct rows *rows, struct turn *turn, struct fleet *fleet)
{
    for (size_t row = 0; row < rows_count(rows); row++) {
        const struct digest device = rows_digest(rows, row, "device_hash");
        struct submission submission = {fleet_find(fleet, rows_text(rows, row, "link_key")),
                                        rows_integer(rows, row, "attempt_id"),
                                        .signed_attempt = rows_integer(rows, row, "signed_id")};
        struct buffer bytes = {0};

        if (submission.attempt > fleet->last_attempt)
            fleet->last_attempt = submission.attempt;
        if (!submission.worker)
            continue;
        rows_bytes(rows, row, "content", &bytes);
        submission.size = bytes.size;
        submission.bytes = arena_take(&turn->arena, buffer_release(&bytes));
        *LIST_ADD(&turn->strays) =
            (struct stray){submission, devices_enrol(&fleet->devices, &device,
                                                     rows_text(rows, row, "device_name"))};
    }
}

int turn_read(const struct turn_rows *rows, struct turn *turn, struct fleet *fleet,
              struct error *err)
{
    if (rows->workers) {
        turn_read_workers(rows->workers, fleet);
        turn_read_invitations(rows->invitations, fleet);
        trust_read_devices(rows->devices, fleet);
        trust_read_doubts(rows->doubts, fleet);
        read_cancelled(rows->cancelled, fleet);
        read_strays(rows->strays, turn, fleet);
    }
    if (rows->inquiries)
        trust_read_inquiries(rows->inquiries, turn);
    turn->newest_job = rows_integer(rows->newest_job, 0, "id");
    for (size_t row = 0; row < rows_count(rows->lanes); row++)
        if (read_lane(rows->lanes, row, turn, err) < 0)
            return -1;
    for (size_t row = 0; row < rows_count(rows->stopped); row++)
        *LIST_ADD(&turn->stopped) = rows_integer(rows->stopped, row, "id");
    for (size_t row = 0; rows->priorities && row < rows_count(rows->priorities); row++)
        shares_set_priority(&turn->placing->shares, rows_integer(rows->priorities, row, "id"),
                            (int)rows_integer(rows->priorities, row, "priority"));
    for (size_t row = 0; rows->jobs && row < rows_count(rows->jobs); row++)
        read_job_record(rows->jobs, row, turn);
    for (size_t row = 0; rows->reviews && row < rows_count(rows->reviews); row++)
        read_review(rows->reviews, row, turn);
    for (size_t row = 0; rows->attempts && row < rows_count(rows->attempts); row++)
        if (read_attempt(rows->attempts, row, turn, err) < 0)
            return -1;
    EACH (submission, turn->submissions)
        if (recall_attempt(submission, turn, err) < 0)
            return -1;
    return 0;
}
