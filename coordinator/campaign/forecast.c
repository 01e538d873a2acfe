#include "coordinator/campaign/forecast.h"

#include <math.h>

#include "coordinator/campaign/job_packer.h"
#include "coordinator/ranking/ranking.h"
#include "coordinator/schedule/job.h"

enum {
    LANE_JOBS_SAMPLED = 200
};

/* Work that fits the same slots. */
struct lane_load {
    int64_t id;
    json_t *need, *unlike;
    const char *profile;
    bool *fits; /* For each slot online. */
    size_t slots;
    double seconds;
};

static const struct field lane_fields[] =
    TABLE_OF(FIELD(lane_load, id), FIELD(lane_load, need), FIELD(lane_load, unlike),
             FIELD(lane_load, profile));

struct sampled_job {
    int64_t lane, package;
    const char *problem;
    const char *record; /* One of its records. */
    double jobs;        /* How many it stands for. */
    double cases, running_seconds;
};

static const struct field job_fields[] =
    TABLE_OF(FIELD(sampled_job, lane), FIELD(sampled_job, package), FIELD(sampled_job, problem),
             FIELD(sampled_job, record), FIELD(sampled_job, jobs), FIELD(sampled_job, cases),
             FIELD(sampled_job, running_seconds));

struct tally {
    const struct online_slots *slots;
    enum level target;
    struct arena arena; /* Owns the lists. */
    LIST(struct lane_load) loads;
    LIST(struct sampled_job) sample;
    struct memo history;
    struct assumed_sums assumed, unpackaged;
    struct memo assumed_by_key;
    struct device_time time;
    double jobs[BASIS_COUNT];
    double jobs_unknown;
    double jobs_without_slot;
    double follow_up_seconds;
    double longest_seconds; /* A job's follow-ups come after it, whatever the slots. */
};

static void tally_free(struct tally *tally)
{
    arena_clear(&tally->arena);
    memo_free(&tally->history);
    memo_free(&tally->assumed_by_key);
}

static const struct assumed_sum **assumed_at(struct tally *tally, const char *problem,
                                             const char *profile, const char *product)
{
    AUTO_FREE char *key = xasprintf("%s %s %s", problem, profile, product);

    return memo_at_text(&tally->assumed_by_key, key, sizeof(void *));
}

static void add_time(struct device_time *time, const struct cost *cost, double attempts)
{
    phases_add(&time->phases, &cost->phases, attempts);
    time->low_seconds += attempts * cost->low_seconds;
    time->high_seconds += attempts * cost->high_seconds;
}

static void find_slots(struct tally *tally, const struct need *need, const struct lane_route *route,
                       struct lane_load *load)
{
    bool needs_two = tally->target == LEVEL_REPLICATED && !route->unlike.worker;
    const struct witness *first = NULL;

    load->fits = arena_calloc(&tally->arena, tally->slots->count, sizeof(bool));
    EACH (slot, *tally->slots) {
        AUTO_FREE char *lack = waiting_reason(&(struct online_slots){slot, 1}, need, route);

        if (lack)
            continue;
        load->fits[slot - tally->slots->items] = true;
        load->slots++;
        first = first ? first : &slot->witness;
        needs_two = needs_two && (witness_share_host(first, &slot->witness) ||
                                  witness_share_owner(first, &slot->witness));
    }
    if (needs_two)
        load->slots = 0;
}

static int add_lane(struct tally *tally, struct lane_load *load, struct error *err)
{
    struct lane_route route = {0}; /* A lane that is only planned has none. */
    struct need need;

    if (need_decode(load->need, &need, err) < 0 ||
        (load->unlike && lane_route_decode(load->unlike, &route, err) < 0))
        return -1;
    EACH (job, tally->sample) {
        if (job->lane != load->id)
            continue;
        if (!load->fits)
            find_slots(tally, &need, &route, load);

        const struct cost cost = cost_of(
            &tally->history,
            &(struct cost_subject){job->package, job->problem, load->profile, need.product,
                                   tally->target, route.unlike.worker != 0, job->cases,
                                   *assumed_at(tally, job->problem, load->profile, need.product)});
        const double jobs = job->jobs;
        const double once = phases_total(&cost.phases);
        const double follow_ups = once * fmax(cost.attempts - 1, 0);
        const double left = fmax(once - job->running_seconds, 0) + follow_ups;

        add_time(&tally->time, &cost, once > 0 ? jobs * left / once : 0);
        tally->jobs[cost.basis] += jobs;
        tally->jobs_unknown += cost.is_known ? 0 : jobs;
        tally->jobs_without_slot += load->slots ? 0 : jobs;
        tally->follow_up_seconds += jobs * follow_ups;
        tally->longest_seconds = fmax(tally->longest_seconds, left);
        load->seconds += jobs * left;
    }
    return 0;
}

/* Each load is spread evenly over its slots, and takes as long as their mean. */
static double finish_seconds(const struct tally *tally, int64_t *slots_used)
{
    AUTO_FREE double *busy = xcalloc(tally->slots->count, sizeof(double));
    double finish = tally->longest_seconds;

    for (size_t slot = 0; slot < tally->slots->count; slot++) {
        bool used = false;

        EACH (load, tally->loads) {
            if (load->slots > 0 && load->fits[slot]) {
                busy[slot] += load->seconds / (double)load->slots;
                used = true;
            }
        }
        *slots_used += used;
    }
    EACH (load, tally->loads) {
        double mean = 0;

        for (size_t slot = 0; slot < tally->slots->count && load->slots > 0; slot++)
            mean += load->fits[slot] ? busy[slot] / (double)load->slots : 0;
        finish = fmax(finish, mean);
    }
    return finish;
}

static double seconds_if(bool known, double seconds)
{
    return known ? round(seconds * 1000) / 1000 : NAN;
}

static void add_unpackaged(struct tally *tally, struct forecast *forecast)
{
    EACH (sum, tally->unpackaged) {
        const struct cost cost =
            cost_of(&tally->history,
                    &(struct cost_subject){0, sum->problem, sum->profile, sum->product,
                                           tally->target, false, sum->cases / sum->jobs, sum});

        add_time(&forecast->unpackaged, &cost, sum->jobs * cost.attempts);
        forecast->unpackaged_records += llround(sum->records);
        forecast->unpackaged_jobs += llround(sum->jobs);
    }
}

static int sum_up(struct store *store, struct tally *tally, struct forecast *forecast,
                  struct error *err)
{
    AUTO(strings_free) struct strings records = {0};
    double seconds = 0;

    EACH (load, tally->loads)
        EACH (job, tally->sample)
            if (job->lane == load->id && job->record && records.count < COST_RECORDS_MAX)
                strings_add(&records, job->record);
    EACH (sum, tally->assumed)
        *assumed_at(tally, sum->problem, sum->profile, sum->product) = sum;
    if (tally->sample.count + tally->unpackaged.count > 0 &&
        cost_read_history(store, &records, &tally->history, err) < 0)
        return -1;
    EACH (load, tally->loads) {
        if (add_lane(tally, load, err) < 0)
            return -1;
        seconds += load->seconds;
    }
    *forecast = (struct forecast){.jobs_unknown = llround(tally->jobs_unknown),
                                  .time = tally->time,
                                  .jobs_without_slot = llround(tally->jobs_without_slot)};
    add_unpackaged(tally, forecast);
    for (size_t i = 0; i < BASIS_COUNT; i++) {
        forecast->jobs_by_basis[i] = llround(tally->jobs[i]);
        forecast->jobs += forecast->jobs_by_basis[i];
    }

    const bool known = forecast->jobs == 0 || forecast->jobs_unknown < forecast->jobs;
    forecast->device_seconds = seconds_if(known, seconds);
    forecast->follow_up_seconds = seconds_if(known, tally->follow_up_seconds);
    forecast->finish_seconds = seconds_if(tally->jobs_unknown + tally->jobs_without_slot == 0,
                                          finish_seconds(tally, &forecast->slots));
    return 0;
}

int forecast_of_campaign(struct store *store, const char *name, enum level target,
                         const json_t *queued, const struct online_slots *slots,
                         struct forecast *forecast, struct error *err)
{
    AUTO(tally_free) struct tally tally = {slots, target};
    json_t *assumed = NULL;
    AUTO_BATCH(batch);

    batch_read(batch, ALL_ROWS(&tally.arena, job_fields, &tally.sample), SQL_FORECAST_JOBS,
               P_TEXT(name), P_INTEGER(LANE_JOBS_SAMPLED), P_JSON(queued),
               P_INTEGER(ROUNDS_ASSUMED));
    batch_read(batch, ALL_ROWS(&tally.arena, lane_fields, &tally.loads), SQL_FORECAST_LANES,
               P_TEXT(name));
    batch_read(batch, FIRST_VALUE(&tally.arena, "sums", &assumed), SQL_FORECAST_ASSUMED,
               P_TEXT(name));
    if (store_run(store, batch, err) < 0)
        return -1;
    tally.assumed = assumed_decode(assumed, &tally.arena);
    return sum_up(store, &tally, forecast, err);
}

int forecast_of_plans(struct catalog *catalog, const struct plans *plans,
                      const struct online_slots *slots, struct forecast *forecast,
                      struct error *err)
{
    AUTO(job_packer_free) struct job_packer packer = {0};
    AUTO(tally_free) struct tally tally = {slots, LEVEL_VERIFIED};

    if (assumed_of_plans(catalog, plans, LEVEL_VERIFIED, true, &tally.assumed, err) < 0 ||
        assumed_of_plans(catalog, plans, LEVEL_VERIFIED, false, &tally.unpackaged, err) < 0)
        return -1;
    EACH (plan, *plans)
        if (plan->runnable && plan->record->level < LEVEL_VERIFIED)
            job_packer_add(&packer, plan);
    EACH (example, packer.lanes)
        *LIST_ADD(&tally.loads) =
            (struct lane_load){example - packer.lanes.items, (*example)->need.document, NULL,
                               (*example)->profile->digest.text};
    EACH (job, packer.jobs)
        *LIST_ADD(&tally.sample) = (struct sampled_job){(int64_t)job->lane,
                                                        job->first->package,
                                                        job->first->problem->digest.text,
                                                        job->first->record->digest,
                                                        1,
                                                        (double)job->cases.count};
    arena_take(&tally.arena, tally.loads.items);
    arena_take(&tally.arena, tally.sample.items);
    return sum_up(catalog->store, &tally, forecast, err);
}
