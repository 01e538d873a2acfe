#include "coordinator/sync/top_up.h"

#include <inttypes.h>

#include "coordinator/campaign/assumed.h"
#include "coordinator/campaign/job_packer.h"
#include "coordinator/store/array.h"
#include "coordinator/store/turn/history.h"
#include "coordinator/sync/revisit.h"

const struct field top_up_count_fields[] =
    TABLE_OF(FIELD(top_up_counts, queued), FIELD(top_up_counts, queued_again),
             FIELD(top_up_counts, given_up), FIELD(top_up_counts, elsewhere));

struct synced_campaign {
    int64_t id;
    enum level target;
    bool is_synced, cancelled, has_budget;
};

static const struct field campaign_fields[] =
    TABLE_OF(FIELD(synced_campaign, id), FIELD(synced_campaign, target, .names = level_names),
             FIELD(synced_campaign, is_synced), FIELD(synced_campaign, cancelled),
             FIELD(synced_campaign, has_budget));

/* What the campaigns have done about a record so far. */
struct record_course {
    bool pending;        /* In this campaign, as are the next seven. */
    const char *outcome; /* Or NULL. */
    int64_t job, package;
    const char *profile;
    json_t *need;
    const char *only_in; /* Or NULL. */
    bool waits; /* Its job is queued: for an environment, or untried and following up on nothing. */
    bool elsewhere;
    json_t *abandonments;
    json_t *history, *conditions;
};

static const struct field course_fields[] = TABLE_OF(
    FIELD(record_course, pending), FIELD(record_course, outcome), FIELD(record_course, job),
    FIELD(record_course, package), FIELD(record_course, profile), FIELD(record_course, need),
    FIELD(record_course, waits), FIELD(record_course, elsewhere), FIELD(record_course, only_in),
    FIELD(record_course, abandonments), FIELD(record_course, history),
    FIELD(record_course, conditions));

struct topping {
    struct synced_campaign campaign;
    struct revisitor revisitor;
    struct top_up_counts *counts;
    struct job_packer packer;
    json_t *queued, *idle;          /* Rows for SQL_SYNC_WORK_ADD and SQL_SYNC_RECORDS_ADD. */
    struct array outdated, current; /* The reruns of the records that are queued again. */
    struct array left;              /* Jobs that a record leaves, and that no slot may ever fit. */
    struct memo overtaken;          /* By a waiting job's id. */
};

static void topping_free(struct topping *topping)
{
    revisitor_free(&topping->revisitor);
    job_packer_free(&topping->packer);
    json_decref(topping->queued);
    json_decref(topping->idle);
    array_free(&topping->outdated);
    array_free(&topping->current);
    array_free(&topping->left);
    memo_free(&topping->overtaken);
}

static int read_campaign(struct store *store, const struct top_up_request *request,
                         struct synced_campaign *campaign, struct error *err)
{
    const char *name = request->name;
    const int found = store_read(store, FIRST_ROW(NULL, campaign_fields, campaign), err,
                                 SQL_SYNC_CAMPAIGN_GET, P_TEXT(name));

    if (found <= 0)
        return found;
    if (!campaign->is_synced)
        return FAIL(err, "the campaign %s was made by `reprise enqueue`; choose another name",
                    name);
    if (campaign->cancelled)
        return FAIL(err, "the campaign %s is cancelled; choose another name, or `reprise retry %s`",
                    name, name);
    if (request->target && !text_equal(request->target, level_names[campaign->target]))
        return FAIL(err, "the campaign %s has the target %s; choose another name for another", name,
                    level_names[campaign->target]);
    return 0;
}

int top_up_check(struct store *store, const struct top_up_request *request, struct error *err)
{
    return read_campaign(store, request, &(struct synced_campaign){0}, err);
}

static void queue(struct topping *topping, const struct plan *plan)
{
    /* clang-format off */
    json_array_append_new(topping->queued, json_pack("{ss ss sI ss so}",
        "record", plan->record->digest,
        "level", level_names[plan->record->level],
        "job", (json_int_t)job_packer_add(&topping->packer, plan) + 1,
        "binding", binding_names[plan->order.binding],
        "cases", case_list_encode(&plan->order.cases)));
    /* clang-format on */
}

static void hold_idle(struct topping *topping, const struct plan *plan, const char *outcome)
{
    const struct record *record = plan->record;

    json_array_append_new(topping->idle,
                          json_pack("{ss ss ss so*}", "record", record->digest, "level",
                                    level_names[record->level], "outcome", outcome, "blocked",
                                    text_equal(outcome, "blocked") ? plan_reasons(plan) : NULL));
}

static bool is_plan(const struct plan *plan, int64_t package, const char *profile)
{
    return package == plan->package && text_equal(profile, plan->profile->digest.text);
}

static bool has_job_of_plan(const struct plan *plan, const struct record_course *course)
{
    return is_plan(plan, course->package, course->profile) &&
           text_equal(json_doc_digest(course->need).text,
                      json_doc_digest(plan->need.document).text);
}

/* Jobs run in the order in which they were made. So under a budget a waiting job is made anew,
 * whole, if a better rank has just been queued. */
static bool is_overtaken(struct topping *topping, const struct record_course *course)
{
    enum {
        UNSEEN,
        STAYS,
        MOVES
    } *fate = memo_at(&topping->overtaken, &course->job, sizeof(course->job), sizeof(*fate));

    if (*fate == UNSEEN)
        *fate = topping->campaign.has_budget && topping->packer.jobs.count > 0 ? MOVES : STAYS;
    return *fate == MOVES;
}

static void past_free(struct record_past *past)
{
    free(past->history.reruns.items);
    free(past->conditions);
    strings_free(&past->abandoned_in);
}

static void read_abandonment(const struct plan *plan, const json_t *entry, struct record_past *past)
{
    struct slot_info slot;
    struct error ignored;
    size_t index;
    json_t *info;

    if (!is_plan(plan, built_integer(entry, "package"), built_text(entry, "profile")))
        return;
    past->abandoned |= json_doc_flag(entry, "last");
    json_array_foreach (built_member(entry, "slots"), index, info)
        if (slot_decode(info, &slot, &ignored) == 0)
            strings_add(&past->abandoned_in, need_environment_key(&plan->need, &slot).text);
}

static void read_past(const struct plan *plan, const struct record_course *course,
                      struct record_past *past)
{
    size_t index;
    json_t *entry;

    history_decode(course->history, &past->history);
    past->conditions = xcalloc(past->history.reruns.count, sizeof(*past->conditions));
    json_array_foreach (course->conditions, index, entry)
        past->conditions[index] = (struct rerun_conditions){built_text(entry, "profile"),
                                                            built_text(entry, "environment"),
                                                            json_doc_at(entry, "python")};
    json_array_foreach (course->abandonments, index, entry)
        read_abandonment(plan, entry, past);
}

static void revisit(struct topping *topping, const struct plan *plan,
                    const struct record_course *course)
{
    AUTO(past_free) struct record_past past = {0};

    read_past(plan, course, &past);

    const struct revisit found = revisit_record(&topping->revisitor, plan, &past);
    if (course->pending) {
        if (found.only_in && text_equal(found.only_in, course->only_in) &&
            has_job_of_plan(plan, course))
            return;
        array_add_integer(&topping->left, course->job);
    }
    if (found.outcome) {
        hold_idle(topping, plan, found.outcome);
        topping->counts->given_up += !text_equal(found.outcome, next_step_names[STEP_TARGET]);
        return;
    }

    struct plan *kept = arena_take(&topping->revisitor.arena, xmemdup(plan, sizeof(*plan)));
    kept->only_in = found.only_in;
    queue(topping, kept);
    topping->counts->queued_again += !course->pending;
    EACH (rerun, past.history.reruns)
        array_add_integer(rerun->outdated ? &topping->outdated : &topping->current, rerun->id);
}

static void consider_waiting(struct topping *topping, const struct plan *plan,
                             const struct record_course *course)
{
    const bool stands = has_job_of_plan(plan, course);

    if (course->only_in) {
        if (!stands || !revisit_has_online(&topping->revisitor, &plan->need, course->only_in))
            revisit(topping, plan, course);
    } else if (is_overtaken(topping, course) || !stands) {
        queue(topping, plan);
        if (!stands)
            array_add_integer(&topping->left, course->job);
    }
}

static void consider(struct topping *topping, const struct plan *plan,
                     const struct record_course *course)
{
    const char *doubted = next_step_names[STEP_DOUBTED];

    if (plan->record->level >= topping->campaign.target) {
        hold_idle(topping, plan, next_step_names[STEP_TARGET]);
    } else if (!plan->runnable) {
        hold_idle(topping, plan, "blocked");
    } else if (course->pending) {
        if (course->waits)
            consider_waiting(topping, plan, course);
    } else if (course->elsewhere) {
        topping->counts->elsewhere++;
    } else if (text_equal(course->outcome, doubted) &&
               is_plan(plan, course->package, course->profile)) {
        topping->counts->given_up++; /* Lifting the doubt takes it up again. */
    } else if (course->history || course->abandonments) {
        revisit(topping, plan, course);
    } else {
        queue(topping, plan);
        topping->counts->queued++;
    }
}

static int consider_all(struct catalog *catalog, struct topping *topping, const struct plans *plans,
                        struct error *err)
{
    AUTO(array_free) struct array digests = {0};
    LIST(struct record_course) courses = {0};

    EACH (plan, *plans)
        array_add_text(&digests, plan->record->digest);
    if (waiting_read_recent_slots(catalog->store, &catalog->arena, &topping->revisitor.slots, err) <
            0 ||
        store_read(catalog->store, ALL_ROWS(&catalog->arena, course_fields, &courses), err,
                   SQL_SYNC_COURSES, P_INTEGER(topping->campaign.id), array_texts(&digests)) < 0)
        return -1;
    topping->revisitor.campaign = topping->campaign.id;
    topping->revisitor.target = topping->campaign.target;
    for (size_t i = 0; i < courses.count; i++)
        consider(topping, &plans->items[i], &courses.items[i]);
    return 0;
}

static int write_work(struct catalog *catalog, struct topping *topping, struct batch *batch,
                      struct error *err)
{
    const struct param campaign = P_INTEGER(topping->campaign.id);
    int64_t *lane_ids = arena_calloc(&catalog->arena, topping->packer.lanes.count, sizeof(int64_t));
    const struct field *id_field = ONE_FIELD("id", *lane_ids);
    AUTO(array_free) struct array lanes = {0};
    AUTO(array_free) struct array packages = {0};
    AUTO_BATCH(first);

    for (size_t i = 0; i < topping->packer.lanes.count; i++) {
        const struct plan *example = topping->packer.lanes.items[i];
        json_auto_t *route = lane_route_encode(
            &(struct lane_route){.environment = digest_from_text(example->only_in)});

        batch_read(first, FIRST_ROW(NULL, id_field, &lane_ids[i]), SQL_SYNC_LANE_ADD, campaign,
                   P_TEXT(example->profile->digest.text), P_JSON(example->profile->document),
                   P_JSON(example->need.document), P_JSON(route));
    }
    batch_add(first, SQL_SYNC_RECORDS_ADD, campaign, P_JSON(topping->idle),
              array_integers(&topping->left));
    if (store_run(catalog->store, first, err) < 0)
        return -1;
    EACH (job, topping->packer.jobs) {
        array_add_integer(&lanes, lane_ids[job->lane]);
        array_add_integer(&packages, job->first->package);
    }
    batch_add(batch, SQL_SYNC_RERUNS_OUTDATE, array_integers(&topping->outdated),
              array_integers(&topping->current));
    batch_add(batch, SQL_SYNC_WORK_ADD, campaign, array_integers(&lanes), array_integers(&packages),
              P_JSON(topping->queued));
    batch_add(batch, SQL_SYNC_JOBS_SKIP, array_integers(&topping->left));
    return 0;
}

static struct param if_given(int64_t value)
{
    return value == NO_INTEGER ? P_TEXT(NULL) : P_INTEGER(value);
}

static int open_campaign(struct store *store, const struct top_up_request *request,
                         struct synced_campaign *campaign, struct error *err)
{
    AUTO_BATCH(batch);

    batch_add(batch, SQL_BEGIN);
    batch_add(batch, SQL_CAMPAIGN_HOLD, P_TEXT(request->name));
    batch_add(batch, SQL_SYNC_CAMPAIGN_ADD, P_TEXT(request->name), P_TEXT(request->target),
              if_given(request->priority), if_given(request->weekly_ms), P_TEXT(request->actor));
    if (store_run(store, batch, err) < 0 || read_campaign(store, request, campaign, err) < 0)
        return -1;
    campaign->has_budget |= request->weekly_ms > 0;
    return 0;
}

/* Only once the jobs are in their order; and apart from them, since the leader charges that row. */
static int renew_budget(struct store *store, const struct top_up_request *request, int64_t id,
                        struct error *err)
{
    AUTO_BATCH(batch);

    batch_add(batch, SQL_SYNC_BUDGET_RENEW, P_INTEGER(id), if_given(request->priority),
              if_given(request->weekly_ms));
    batch_add(batch, SQL_NOTIFY);
    return store_run(store, batch, err);
}

int top_up(struct catalog *catalog, const struct top_up_request *request, const struct plans *plans,
           struct top_up_counts *counts, struct error *err)
{
    AUTO(topping_free)
    struct topping topping = {.counts = counts, .queued = json_array(), .idle = json_array()};
    struct assumed_sums sums;
    AUTO_BATCH(batch);

    if (open_campaign(catalog->store, request, &topping.campaign, err) < 0 ||
        consider_all(catalog, &topping, plans, err) < 0 ||
        assumed_of_plans(catalog, plans, topping.campaign.target, true, &sums, err) < 0 ||
        write_work(catalog, &topping, batch, err) < 0)
        return -1;

    json_auto_t *assumed = assumed_encode(&sums);
    AUTO_FREE char *detail = xasprintf("%" PRId64 " queued", counts->queued + counts->queued_again);
    batch_add(batch, SQL_SYNC_FINISH, P_INTEGER(topping.campaign.id), P_JSON(assumed));
    batch_add(batch, SQL_ACT_RECORD, P_TEXT("sync"), P_TEXT(request->name), P_TEXT(detail),
              P_TEXT(request->actor));
    batch_add(batch, SQL_COMMIT);
    if (store_run(catalog->store, batch, err) < 0)
        return -1;
    return renew_budget(catalog->store, request, topping.campaign.id, err);
}
