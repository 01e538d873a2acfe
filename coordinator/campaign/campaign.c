#include "coordinator/campaign/campaign.h"

#include "coordinator/campaign/assumed.h"
#include "coordinator/campaign/job_packer.h"
#include "coordinator/campaign/paired.h"
#include "coordinator/evidence/next_step.h"
#include "coordinator/store/array.h"

/* The parameters of SQL_CAMPAIGN_WORK_ADD. */
struct work {
    struct job_packer packer;
    struct array records;
    struct array levels;
    struct array jobs;
    struct array bindings;
    struct array cases;
    json_t *case_lists;
    struct memo case_list_places;
    json_t *idle;
};

static void work_free(struct work *work)
{
    job_packer_free(&work->packer);
    array_free(&work->records);
    array_free(&work->levels);
    array_free(&work->jobs);
    array_free(&work->bindings);
    array_free(&work->cases);
    json_decref(work->case_lists);
    memo_free(&work->case_list_places);
    json_decref(work->idle);
}

/* Many records have the same cases, which then travel and are parsed once. */
static size_t place_of_cases(struct work *work, const struct case_list *cases)
{
    size_t *number = memo_at(&work->case_list_places, cases->items,
                             cases->count * sizeof(*cases->items), sizeof(*number));

    if (*number == 0) {
        json_array_append_new(work->case_lists, case_list_encode(cases));
        *number = json_array_size(work->case_lists);
    }
    return *number - 1;
}

static void add_plan(struct work *work, const struct plan *plan, enum level target)
{
    const struct record *record = plan->record;
    const bool there = record->level >= target;

    if (there || !plan->runnable) {
        json_array_append_new(work->idle,
                              json_pack("{ss ss ss so*}", "record", record->digest, "level",
                                        level_names[record->level], "outcome",
                                        there ? next_step_names[STEP_TARGET] : "blocked", "blocked",
                                        there ? NULL : plan_reasons(plan)));
        return;
    }
    array_add_text(&work->records, plan->order.record.text);
    array_add_text(&work->levels, level_names[record->level]);
    array_add_integer(&work->jobs, (int64_t)job_packer_add(&work->packer, plan) + 1);
    array_add_text(&work->bindings, binding_names[plan->order.binding]);
    array_add_integer(&work->cases, (int64_t)place_of_cases(work, &plan->order.cases));
}

static void write_work(struct batch *batch, struct work *work)
{
    AUTO(array_free) struct array lanes = {0};
    AUTO(array_free) struct array packages = {0};

    if (json_array_size(work->idle) > 0)
        batch_add(batch, SQL_CAMPAIGN_RECORDS_ADD, P_JSON(work->idle));
    EACH (example, work->packer.lanes)
        batch_add(batch, SQL_CAMPAIGN_LANE_ADD, P_TEXT((*example)->profile->digest.text),
                  P_JSON((*example)->profile->document), P_JSON((*example)->need.document));
    EACH (job, work->packer.jobs) {
        array_add_integer(&lanes, (int64_t)job->lane + 1);
        array_add_integer(&packages, job->first->package);
    }
    batch_add(batch, SQL_CAMPAIGN_WORK_ADD, array_integers(&lanes), array_integers(&packages),
              array_texts(&work->records), array_texts(&work->levels), array_integers(&work->jobs),
              array_texts(&work->bindings), array_integers(&work->cases), P_JSON(work->case_lists));
}

/* Leaves the error as it is, unless the cause was the name. */
static int explain_failure(struct store *store, const char *name, struct error *err)
{
    struct error ignored;

    if (err->code != ERROR_DATA || store_do(store, &ignored, SQL_ROLLBACK) < 0)
        return -1;

    if (store_read(store, NO_ROWS, &ignored, SQL_CAMPAIGN_GET, P_TEXT(name)) <= 0)
        return -1;
    return FAIL(err,
                "there is a campaign %s already; see `reprise status %s`, or choose another name",
                name, name);
}

int campaign_enqueue(struct catalog *catalog, const struct campaign_request *request,
                     const struct plans *plans, struct error *err)
{
    AUTO(work_free) struct work work = {.case_lists = json_array(), .idle = json_array()};
    AUTO(paired_groups_free) struct paired_groups paired = {0};
    struct store *store = catalog->store;
    struct assumed_sums sums;
    AUTO_BATCH(batch);

    if ((request->paired && paired_sort(plans, &paired, err) < 0) ||
        assumed_of_plans(catalog, plans, request->paired ? LEVEL_REPLICATED : request->target, true,
                         &sums, err) < 0)
        return -1;

    json_auto_t *assumed = assumed_encode(&sums);
    const struct plans *unpaired = request->paired ? &paired.others : plans;
    EACH (plan, *unpaired)
        add_plan(&work, plan, request->target);
    batch_add(batch, SQL_BEGIN);
    batch_add(batch, SQL_BULK_SETUP);
    batch_add(batch, SQL_CAMPAIGN_ADD, P_TEXT(request->name), P_TEXT(level_names[request->target]),
              P_INTEGER(request->priority), P_INTEGER(request->budget_ms), P_TEXT(request->actor),
              P_FLAG(request->paired));
    write_work(batch, &work);
    paired_write(batch, &paired);
    batch_add(batch, SQL_FORECAST_ASSUME, P_JSON(assumed));
    batch_add(batch, request->paired ? SQL_NOTIFY : SQL_NOTIFY_JOBS);
    batch_add(batch, SQL_COMMIT);
    return store_run(store, batch, err) < 0 ? explain_failure(store, request->name, err) : 0;
}
