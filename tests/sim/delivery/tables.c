#include "tests/sim/delivery/tables.h"

#include "tests/sim/delivery/fixtures.h"

static struct tables *committed;
static bool edited;

void tables_create(void)
{
    committed = xcalloc(1, sizeof(*committed));
    committed->readers = 1;
    for (int i = 0; world.proven && i < WORKERS_MAX * WORKER_SLOTS_MAX; i++)
        committed->devices[i / WORKER_SLOTS_MAX][i % WORKER_SLOTS_MAX] =
            (struct device_row){.stored = true, .trust = TRUST_EARLIER};
}

void tables_drop(void)
{
    tables_release(committed);
    committed = NULL;
}

const struct tables *tables_now(void)
{
    return committed;
}

struct tables *tables_edit(void)
{
    if (committed->readers > 1) {
        committed->readers--;
        committed = xmemdup(committed, sizeof(*committed));
        committed->readers = 1;
    }
    edited = true;
    return committed;
}

bool tables_were_edited(void)
{
    const bool were = edited;

    edited = false;
    return were;
}

struct tables *tables_snapshot(void)
{
    committed->readers++;
    return committed;
}

void tables_release(struct tables *snapshot)
{
    if (snapshot && --snapshot->readers == 0)
        free(snapshot);
}

int tables_add(int *count, int most)
{
    if (*count == most)
        fail("the work has no end: a table has outgrown its %d rows", most);
    else
        ++*count;
    return *count;
}

void tables_add_job(struct tables *tables, struct lane_row lane, struct job_row job)
{
    for (int id = 1; id <= tables->lane_count; id++)
        if (tables->lanes[id].campaign == lane.campaign &&
            tables->lanes[id].product == lane.product && tables->lanes[id].unlike == lane.unlike &&
            tables->lanes[id].purpose == lane.purpose && tables->lanes[id].probed == lane.probed)
            job.lane = id;
    if (!job.lane) {
        job.lane = tables_add(&tables->lane_count, LANES_MAX);
        tables->lanes[job.lane] = lane;
    }

    const int id = tables_add(&tables->job_count, JOBS_MAX);
    tables->jobs[id] = job;
    EACH_RECORD (record, lane.purpose < PURPOSE_SPOT_CHECK ? job.records : 0)
        tables->campaigns[lane.campaign].jobs[record] = id;
}

const struct campaign_row *tables_campaign_of(const struct tables *tables, int job)
{
    return &tables->campaigns[tables->lanes[tables->jobs[job].lane].campaign];
}

const struct witness *tables_witness(const struct tables *tables, int attempt)
{
    const struct attempt_row *row = &tables->attempts[attempt];

    return &world.workers[row->worker].witnesses[row->slot];
}

bool tables_rerun_is_valid(const struct tables *tables, const struct rerun_row *rerun)
{
    return !rerun->voided && !tables->revoked[tables->attempts[rerun->attempt].worker] &&
           !(tables->contradicted >> rerun->record & 1);
}

struct digest tables_problem(int package)
{
    return fixtures.packages[world.one_problem ? 0 : package];
}

struct digest tables_problem_key(const struct tables *tables, int job)
{
    const struct job_row *row = &tables->jobs[job];

    return fixtures
        .problem_keys[world.one_problem ? 0 : row->package][tables->lanes[row->lane].product];
}

struct evidence tables_evidence(const struct tables *tables, int rerun)
{
    const struct rerun_row *row = &tables->reruns[rerun];
    const int job = tables->attempts[row->attempt].job;

    return (struct evidence){
        .verdict = row->verdict,
        .valid = tables_rerun_is_valid(tables, row),
        .retried = rerun <= tables_campaign_of(tables, job)->retried_after[row->record],
        .campaign = tables->lanes[tables->jobs[job].lane].campaign,
        .witness = *tables_witness(tables, row->attempt),
        .id = rerun,
        .attempt = row->attempt,
        .problem_key = tables_problem_key(tables, job),
        .package = tables->jobs[job].package + 1,
        .status = row->verdict == VERDICT_FAILED ? RUN_RUNTIME_ERROR : RUN_PASSED,
        .measured_ns = row->measured_ns,
        .band = fixtures.profile.band,
    };
}

unsigned tables_open_records(const struct tables *tables, int job)
{
    const struct campaign_row *campaign = tables_campaign_of(tables, job);
    unsigned open = 0;

    EACH_RECORD (record, tables->jobs[job].records)
        if ((!campaign->outcomes[record] && campaign->jobs[record] == job) ||
            tables->lanes[tables->jobs[job].lane].purpose >= PURPOSE_SPOT_CHECK)
            open |= 1U << record;
    return open;
}

void tables_review(struct tables *tables, int record)
{
    tables->asked.records[record]++;
    tables->asked.causes[record]++;
}

void tables_review_covered(struct tables *tables, struct doubt doubt)
{
    doubt.lifted = false;
    for (int id = 1; id <= tables->rerun_count; id++) {
        const struct evidence rerun = tables_evidence(tables, id);

        if (doubt_covers(&doubt, &rerun))
            tables_review(tables, tables->reruns[id].record);
    }
}

unsigned tables_running_records(const struct tables *tables)
{
    unsigned records = 0;

    for (int id = 1; id <= tables->attempt_count; id++)
        if (tables->attempts[id].ending == ENDING_NONE)
            records |= tables->attempts[id].records;
    return records;
}

unsigned tables_records_to_review(const struct tables *tables)
{
    unsigned records = 0;

    for (int record = 0; record < RECORDS; record++)
        if (tables->asked.records[record] > tables->finished.records[record])
            records |= 1U << record;
    for (int id = 1; id <= tables->rerun_count; id++) {
        const int record = tables->reruns[id].record;
        const int worker = tables->attempts[tables->reruns[id].attempt].worker;

        if (tables->asked.workers[worker] > tables->finished.workers[worker])
            records |= 1U << record;
    }
    return records;
}

bool campaign_may_spend(const struct campaign_row *campaign)
{
    return campaign->state == CAMPAIGN_RUNNING &&
           (campaign->budget_ms == 0 || campaign->spent_ms < campaign->budget_ms);
}

bool ending_is_fault(enum ending ending)
{
    return ending == ENDING_LOST || ending == ENDING_OVERDUE || ending == ENDING_FAULT ||
           ending == ENDING_REFUSED;
}
