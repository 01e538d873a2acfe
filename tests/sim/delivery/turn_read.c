/* The double of facts.h: what the queries of leader.sql and reviews.sql would answer. Each reads
 * from a snapshot of its own, as under READ COMMITTED. */
#include "coordinator/store/turn/turn_read.h"

#include "tests/sim/delivery/database.h"
#include "tests/sim/delivery/fixtures.h"
#include "tests/sim/delivery/trust.h"

/* What the turn has been given so far, by id. */
struct reading {
    struct turn *turn;
    struct lane *lanes[LANES_MAX + 1];
    struct job *jobs[JOBS_MAX + 1];
    struct record_state *records[RECORDS];
};

static struct fleet_worker *worker_at(const struct fleet *fleet, int index)
{
    return fleet_find(fleet, fixtures.names[index]);
}

/* Nobody is invited. */
void turn_read_invitations(const struct rows *rows, struct fleet *fleet)
{
    (void)rows, (void)fleet;
}

void turn_read_workers(const struct rows *rows, struct fleet *fleet)
{
    for (int i = 0; i < world.worker_count; i++) {
        struct fleet_worker *worker =
            fleet_enrol(fleet, i + 1, fixtures.names[i], fixtures.names[i]);

        if (worker->admitted && rows->snapshot->revoked[i])
            fleet_dismiss(fleet, worker, "the worker was revoked");
        worker->admitted = worker->takes_jobs = !rows->snapshot->revoked[i];
        worker->signing_key.bytes[0] = (uint8_t)worker->id;
        if (!worker->last_session && *rows->snapshot->sessions[i].text) {
            worker->last_session = xstrdup(rows->snapshot->sessions[i].text);
            worker->awaited = true;
        }
        if (worker->device_names.count == 0)
            strings_add(&worker->device_names, fixtures_slot(i, 0)->name);
    }
}

void turn_read_leases(const struct rows *rows, int64_t now_ms, struct fleet *fleet)
{
    const struct tables *tables = rows->snapshot;

    for (int id = 1; id <= tables->attempt_count; id++) {
        const struct attempt_row *row = &tables->attempts[id];
        const struct job_row *job = &tables->jobs[row->job];
        struct fleet_worker *worker = worker_at(fleet, row->worker);

        int64_t free_ms = now_ms;

        EACH (before, worker->leases)
            free_ms += before->slot == row->slot ? before->allowed_ms : 0;
        if (row->ending == ENDING_NONE)
            *LIST_ADD(&worker->leases) = (struct lease){
                .attempt = id,
                .job = row->job,
                .faults = job->faults,
                .slot = row->slot,
                .device = tables_witness(tables, id)->device,
                .problem = tables_problem(job->package),
                .solution = fixtures.packages[job->package],
                .expires_ms = now_ms + fleet->lease_ms,
                .deadline_ms = free_ms + row->allowed_ms,
                .allowed_ms = row->allowed_ms,
                .started_ms = row->started_ms ? now_ms : 0,
            };
    }
}

struct turn_rows turn_read_ask(struct batch *batch, const struct turn *turn,
                               const struct fleet *fleet, const struct heads *wanted,
                               enum scope scope)
{
    const bool acts = scope == SCOPE_ACTS;
    json_auto_t *attempts = json_array();
    json_auto_t *heads = json_array();
    struct turn_rows rows = {0};

    (void)fleet;
    EACH (head, *wanted)
        json_array_append_new(heads,
                              json_pack("{sI sI sI}", "lane", (json_int_t)head->lane, "jobs",
                                        (json_int_t)head->jobs, "floor", (json_int_t)head->floor));
    EACH (submission, turn->submissions)
        json_array_append_new(attempts, json_integer(submission->attempt));
    if (acts) {
        rows.reviews = batch_add(batch, SQL_REVIEWS_TAKE);
        rows.workers = batch_add(batch, SQL_LEADER_WORKERS);
        rows.doubts = batch_add(batch, SQL_TRUST_DOUBTS);
        rows.cancelled = batch_add(batch, SQL_LEADER_CANCELLED);
    }
    if (scope >= SCOPE_INQUIRIES)
        rows.inquiries = batch_add(batch, SQL_INQUIRIES_TAKE);
    /* The rest of what it wants travels as the heads of no lane. */
    EACH (job, wanted->requeued)
        json_array_append_new(heads, json_pack("{sI}", "requeued", (json_int_t)*job));
    json_array_append_new(heads, json_pack("{sI}", "newest", (json_int_t)wanted->newest_job));
    rows.lanes = batch_add(batch, SQL_TURN_LANES, P_JSON(attempts), P_JSON(heads));
    rows.jobs = batch_add(batch, SQL_TURN_JOBS, P_JSON(attempts), P_JSON(heads));
    return rows;
}

static void read_cancelled(const struct tables *tables, const struct fleet *fleet)
{
    for (int id = 1; id <= tables->attempt_count; id++) {
        const struct attempt_row *row = &tables->attempts[id];
        struct lease *lease = lease_find(worker_at(fleet, row->worker), id);

        if (lease && tables_campaign_of(tables, row->job)->state == CAMPAIGN_CANCELLED)
            lease_mark(lease, ENDING_CANCELLED, "the campaign was cancelled");
    }
}

/* The job of the statement's attempt at this place, or 0. */
static int answered_job(const struct rows *rows, size_t place)
{
    const json_int_t id = json_integer_value(json_array_get(rows->lists[0], place));

    return id <= rows->snapshot->attempt_count ? rows->snapshot->attempts[id].job : 0;
}

static int compare_lanes(const void *left, const void *right)
{
    const struct lane *a = *(struct lane *const *)left;
    const struct lane *b = *(struct lane *const *)right;

    if (a->priority != b->priority)
        return b->priority - a->priority;
    return (int)(a->spent_ms != b->spent_ms ? a->spent_ms - b->spent_ms : a->id - b->id);
}

static const json_t *head_of(const struct rows *rows, int lane)
{
    for (size_t i = 0; i < json_array_size(rows->lists[1]); i++)
        if (json_doc_integer(json_array_get(rows->lists[1], i), "lane", 0) == lane)
            return json_array_get(rows->lists[1], i);
    return NULL;
}

static bool is_looked_at(const struct rows *rows, int job, int lane)
{
    size_t index;
    json_t *head;

    json_array_foreach (rows->lists[1], index, head)
        if (job > json_doc_integer(head, "newest", INT32_MAX) ||
            job == json_doc_integer(head, "requeued", 0))
            return true;
    return job >= json_doc_integer(head_of(rows, lane), "floor", INT32_MAX);
}

static void read_lanes(struct reading *reading, const struct rows *rows)
{
    const struct tables *tables = rows->snapshot;
    struct turn *turn = reading->turn;
    bool open[LANES_MAX + 1] = {0};
    bool answered[LANES_MAX + 1] = {0};
    int first_jobs[LANES_MAX + 1] = {0};

    turn->newest_job = tables->job_count;
    for (int id = tables->job_count; id >= 1; id--) {
        const int lane = tables->jobs[id].lane;

        if (tables->jobs[id].state != JOB_QUEUED || !is_looked_at(rows, id, lane))
            continue;
        open[lane] = campaign_may_spend(tables_campaign_of(tables, id));
        first_jobs[lane] = id;
    }
    for (size_t i = 0; i < json_array_size(rows->lists[0]); i++)
        answered[tables->jobs[answered_job(rows, i)].lane] = true;
    for (int id = 1; id <= tables->lane_count; id++) {
        const struct lane_row *row = &tables->lanes[id];
        const struct campaign_row *campaign = &tables->campaigns[row->campaign];

        if (!open[id] && !answered[id])
            continue;
        reading->lanes[id] = arena_calloc(&turn->arena, 1, sizeof(struct lane));
        *reading->lanes[id] = (struct lane){
            .id = id,
            .campaign = row->campaign,
            .target = campaign->target,
            .open = open[id],
            .first_job = first_jobs[id],
            .profile = fixtures.profile,
            .need = fixtures.needs[row->product],
            .priority = campaign->priority,
            .budget_ms = campaign->budget_ms,
            .spent_ms = campaign->spent_ms,
        };
        reading->lanes[id]->route.purpose = row->purpose;
        if (row->unlike)
            reading->lanes[id]->route.unlike = *row->unlike;
        if (row->probed)
            reading->lanes[id]->route.device = row->probed->device;
        *LIST_ADD(&turn->lanes) = reading->lanes[id];
    }
    if (turn->lanes.count > 1)
        qsort(turn->lanes.items, turn->lanes.count, sizeof(struct lane *), compare_lanes);
    for (int id = 1; id <= tables->campaign_count; id++) {
        shares_set_priority(&turn->placing->shares, id, tables->campaigns[id].priority);
        if (!campaign_may_spend(&tables->campaigns[id]))
            *LIST_ADD(&turn->stopped) = id;
    }
}

static void destroy_record(void *record)
{
    free(((struct record_state *)record)->history.reruns.items);
    free(record);
}

static struct record_state *read_record(struct reading *reading, const struct tables *tables,
                                        int index)
{
    if (reading->records[index])
        return reading->records[index];

    struct record_state *record =
        arena_take_with(&reading->turn->arena, xcalloc(1, sizeof(*record)), destroy_record);
    *record =
        (struct record_state){fixtures.records[index], CLAIM_NS, tables->withdrawn >> index & 1,
                              .stored = tables->standings[index]};
    model_read_history(tables, index, &record->history);
    return reading->records[index] = record;
}

static void destroy_job(void *job)
{
    free(((struct job *)job)->records.items);
    free(job);
}

static void read_job(struct reading *reading, const struct tables *tables, int id, bool at_head)
{
    static size_t first_case;
    const struct job_row *row = &tables->jobs[id];
    const unsigned open = tables_open_records(tables, id);
    struct job *job = arena_take_with(&reading->turn->arena, xcalloc(1, sizeof(*job)), destroy_job);
    size_t culprits = 0;

    *job = (struct job){.id = id,
                        .lane = reading->lanes[row->lane],
                        .package = row->package + 1,
                        .problem = tables_problem(row->package),
                        .solution = fixtures.packages[row->package],
                        .state = row->state,
                        .faults = row->faults,
                        .at_head = at_head};
    if (row->avoid)
        job->avoid_device = row->avoid->device;
    for (int i = 1; i <= tables->attempt_count && culprits < JOB_FAULTS_MAX; i++)
        if (tables->attempts[i].job == id && ending_is_fault(tables->attempts[i].ending))
            job->culprits.workers[culprits++] = tables->attempts[i].worker + 1;
    EACH_RECORD (record, row->records)
        *LIST_ADD(&job->records) =
            (struct job_record){{fixtures.records[record], BINDING_DIGEST, {&first_case, 1}},
                                read_record(reading, tables, record),
                                open >> record & 1,
                                tables->contradicted >> record & 1};
    *LIST_ADD(&reading->turn->jobs) = reading->jobs[id] = job;
}

static void read_jobs(struct reading *reading, const struct rows *rows, unsigned shared,
                      int unasked)
{
    const struct tables *tables = rows->snapshot;
    const unsigned running = tables_running_records(tables);
    int wanted[LANES_MAX + 1] = {0};
    bool answered[JOBS_MAX + 1] = {0};

    for (int lane = 1; lane <= tables->lane_count; lane++)
        wanted[lane] = (int)json_doc_integer(head_of(rows, lane), "jobs", unasked);
    for (size_t i = 0; i < json_array_size(rows->lists[0]); i++) {
        answered[answered_job(rows, i)] = true;
        shared |= tables->jobs[answered_job(rows, i)].records;
    }
    for (int id = 1; id <= tables->job_count; id++) {
        const struct job_row *row = &tables->jobs[id];
        const bool queued = row->state == JOB_QUEUED;
        const bool at_head = queued && row->not_before_ms <= rows->at_ms &&
                             id >= json_doc_integer(head_of(rows, row->lane), "floor", 0) &&
                             !(row->records & running) && wanted[row->lane]-- > 0;

        if (reading->lanes[row->lane] &&
            (at_head || answered[id] || (queued && (tables_open_records(tables, id) & shared))))
            read_job(reading, tables, id, at_head);
    }
}

static void read_review(struct reading *reading, const struct tables *tables, int record)
{
    static const char *const final[] = {"abandoned", "withdrawn", "contradicted", NULL};
    struct review review = {read_record(reading, tables, record), 1};

    if (tables->asked.causes[record] > tables->finished.causes[record])
        review.cause = "doubt";
    for (int id = 1; id <= tables->campaign_count; id++) {
        const struct campaign_row *campaign = &tables->campaigns[id];
        const char *outcome = campaign->outcomes[record];
        const int job = campaign->jobs[record];

        if (outcome && text_index(final, outcome) < 0)
            *LIST_ADD(&review.closures) =
                (struct closure){id, campaign->target, outcome, tables_problem_key(tables, job),
                                 tables->jobs[job].package + 1};
    }
    *LIST_ADD(&reading->turn->reviews) = review;
}

static void read_attempts(const struct reading *reading, const struct rows *rows)
{
    for (size_t i = 0; i < json_array_size(rows->lists[0]); i++) {
        if (!answered_job(rows, i))
            continue;

        const int id = (int)json_integer_value(json_array_get(rows->lists[0], i));
        const struct attempt_row *row = &rows->snapshot->attempts[id];
        json_t *records = arena_take_json(&reading->turn->arena, json_array());

        EACH_RECORD (record, row->records)
            json_array_append_new(records, json_string(fixtures.records[record].text));
        if (reading->jobs[row->job])
            *LIST_ADD(&reading->turn->attempts) =
                (struct answered_attempt){id,
                                          reading->jobs[row->job],
                                          *tables_witness(rows->snapshot, id),
                                          row->nonce,
                                          {records},
                                          row->result,
                                          row->refused};
    }
}

int turn_read(const struct turn_rows *rows, struct turn *turn, struct fleet *fleet,
              struct error *err)
{
    const unsigned reviewed = rows->reviews ? tables_records_to_review(rows->reviews->snapshot) : 0;
    struct reading reading = {turn};

    (void)err;
    if (rows->workers) {
        turn_read_workers(rows->workers, fleet);
        model_read_trust(rows->doubts->snapshot, fleet);
        read_cancelled(rows->cancelled->snapshot, fleet);
    }
    if (rows->inquiries)
        model_read_inquiries(rows->inquiries->snapshot, turn);
    read_lanes(&reading, rows->lanes);

    const json_t *heads = rows->lanes->lists[1];
    const bool anew =
        json_doc_integer(json_array_get(heads, json_array_size(heads) - 1), "newest", 0) == 0;
    read_jobs(&reading, rows->jobs, reviewed, rows->workers && anew ? NEW_LANE_JOBS : 0);
    EACH_RECORD (record, reviewed)
        read_review(&reading, rows->reviews->snapshot, record);
    read_attempts(&reading, rows->jobs);
    return 0;
}
