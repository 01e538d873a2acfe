#include "coordinator/campaign/forecast.h"

#include <math.h>

#include "coordinator/campaign/cost.h"
#include "coordinator/campaign/job_packer.h"
#include "coordinator/campaign/waiting.h"
#include "coordinator/schedule/job.h"

enum {
    LANE_JOBS_SAMPLED = 200
};

/* Work that fits the same slots. */
struct lane_load {
    bool *fits; /* For each slot online. */
    size_t slots;
    double seconds;
};

struct tally {
    size_t slot_count;
    LIST(struct lane_load) loads;
    double jobs[BASIS_COUNT];
    double jobs_without_slot;
    double follow_up_seconds;
    double longest_seconds; /* A job's follow-ups come after it, whatever the slots. */
};

static void tally_free(struct tally *tally)
{
    EACH (load, tally->loads)
        free(load->fits);
    free(tally->loads.items);
}

static void find_slots(const json_t *lane, const json_t *slots, bool needs_two,
                       struct lane_load *load)
{
    const struct witness unlike = witness_decode(json_doc_at(lane, "unlike"));
    const char *host = NULL;
    struct error ignored;
    struct need need;
    size_t index;
    json_t *slot;

    if (need_decode(json_doc_at(lane, "need"), &need, &ignored) < 0)
        return;
    json_array_foreach (slots, index, slot) {
        json_auto_t *alone = json_pack("[O]", slot);
        AUTO_FREE char *lack = waiting_reason(alone, &need, unlike.worker ? &unlike : NULL);

        if (lack)
            continue;
        load->fits[index] = true;
        load->slots++;
        needs_two = needs_two && (!host || text_equal(host, json_doc_text(slot, "host_hash")));
        host = json_doc_text(slot, "host_hash");
    }
    if (needs_two)
        load->slots = 0;
}

static void add_lane(struct tally *tally, const json_t *lane, enum level target,
                     const json_t *slots, json_t *history)
{
    struct lane_load *load = LIST_ADD(&tally->loads);
    struct cost_subject subject = {0, json_doc_text(lane, "profile"),
                                   json_doc_text(lane, "need.product"), target,
                                   json_doc_at(lane, "unlike.worker") != NULL};
    size_t index;
    json_t *job;

    load->fits = xcalloc(tally->slot_count, sizeof(bool));
    find_slots(lane, slots, target == LEVEL_REPLICATED && !subject.confirmed, load);
    json_array_foreach (json_doc_at(lane, "jobs"), index, job) {
        subject.package = json_doc_integer(job, "package", 0);

        const struct cost cost = cost_of(history, &subject);
        const double jobs = json_doc_number(job, "jobs", 1);
        const double once = cost.case_seconds * json_doc_number(job, "cases", 0);
        const double follow_ups = once * fmax(cost.attempts - 1, 0);
        const double left = fmax(once - json_doc_number(job, "running_seconds", 0), 0) + follow_ups;

        tally->jobs[cost.basis] += jobs;
        tally->jobs_without_slot += load->slots ? 0 : jobs;
        tally->follow_up_seconds += jobs * follow_ups;
        tally->longest_seconds = fmax(tally->longest_seconds, left);
        load->seconds += jobs * left;
    }
}

/* Each load is spread evenly over its slots, and takes as long as their mean. */
static double finish_seconds(const struct tally *tally, size_t *slots_used)
{
    AUTO_FREE double *busy = xcalloc(tally->slot_count, sizeof(double));
    double finish = tally->longest_seconds;

    for (size_t slot = 0; slot < tally->slot_count; slot++) {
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

        for (size_t slot = 0; slot < tally->slot_count && load->slots > 0; slot++)
            mean += load->fits[slot] ? busy[slot] / (double)load->slots : 0;
        finish = fmax(finish, mean);
    }
    return finish;
}

static json_t *seconds_if(bool known, double seconds)
{
    return known ? json_real(round(seconds * 1000) / 1000) : json_null();
}

static json_t *encode(const struct tally *tally)
{
    json_t *basis = json_object();
    size_t slots = 0;
    json_int_t jobs = 0;
    double seconds = 0;

    for (size_t i = 0; i < BASIS_COUNT; i++) {
        json_doc_tally(basis, basis_names[i], llround(tally->jobs[i]));
        jobs += llround(tally->jobs[i]);
    }
    EACH (load, tally->loads)
        seconds += load->seconds;

    const double finish = finish_seconds(tally, &slots);
    const bool known = jobs == 0 || llround(tally->jobs[BASIS_NONE]) < jobs;
    /* clang-format off */
    return json_pack("{sI so so so sI sI so}",
        "jobs", jobs,
        "jobs_by_basis", basis,
        "device_seconds", seconds_if(known, seconds),
        "follow_up_seconds", seconds_if(known, tally->follow_up_seconds),
        "slots", (json_int_t)slots,
        "jobs_without_slot", (json_int_t)llround(tally->jobs_without_slot),
        "finish_seconds", seconds_if(tally->jobs[BASIS_NONE] + tally->jobs_without_slot == 0, finish));
    /* clang-format on */
}

/* `lanes` is as SQL_FORECAST_JOBS gives them. */
static json_t *forecast_of_lanes(struct store *store, const json_t *lanes, enum level target,
                                 const json_t *slots, struct error *err)
{
    AUTO(tally_free) struct tally tally = {json_array_size(slots)};
    json_auto_t *records = json_array();
    size_t index;
    json_t *lane;

    json_array_foreach (lanes, index, lane) {
        const json_t *jobs = json_doc_at(lane, "jobs");

        for (size_t i = 0; i < json_array_size(jobs); i++)
            if (json_array_size(records) < COST_RECORDS_MAX)
                json_array_append(records, json_doc_at(json_array_get(jobs, i), "record"));
    }
    json_auto_t *history =
        json_array_size(lanes) ? cost_read_history(store, records, err) : json_object();
    if (!history)
        return NULL;
    json_array_foreach (lanes, index, lane)
        add_lane(&tally, lane, target, slots, history);
    return encode(&tally);
}

json_t *forecast_of_campaign(struct store *store, const json_t *campaign, bool leading,
                             const json_t *slots, struct error *err)
{
    const bool over = json_doc_integer(campaign, "jobs_queued", 0) +
                          json_doc_integer(campaign, "jobs_leased", 0) ==
                      0;
    const int target = text_index(level_names, json_doc_text(campaign, "target"));
    json_auto_t *lanes =
        over ? json_array()
             : store_ask(store, err, SQL_FORECAST_JOBS, P_TEXT(json_doc_text(campaign, "name")),
                         P_INTEGER(LANE_JOBS_SAMPLED), P_JSON(json_doc_at(campaign, "lanes")));
    json_t *forecast =
        lanes ? forecast_of_lanes(store, lanes, (enum level)target, slots, err) : NULL;

    if (!forecast)
        return NULL;

    const bool over_budget = !over && json_doc_number(campaign, "spent_seconds", 0) +
                                              json_doc_number(forecast, "device_seconds", 0) >
                                          json_doc_number(campaign, "budget_seconds", INFINITY);
    json_object_set_new(forecast, "over_budget", json_boolean(over_budget));
    if (over_budget || !leading || !text_equal(json_doc_text(campaign, "state"), "running"))
        json_object_set_new(forecast, "finish_seconds", json_null());
    return forecast;
}

json_t *forecast_of_plans(struct store *store, const struct plans *plans, const json_t *slots,
                          struct error *err)
{
    AUTO(job_packer_free) struct job_packer packer = {0};
    json_auto_t *lanes = json_array();

    EACH (plan, *plans)
        if (plan->runnable && plan->record->level < LEVEL_VERIFIED)
            job_packer_add(&packer, plan);
    EACH (example, packer.lanes)
        json_array_append_new(lanes,
                              json_pack("{sO ss s[]}", "need", (*example)->need.document, "profile",
                                        (*example)->profile->digest.text, "jobs"));
    EACH (job, packer.jobs)
        json_array_append_new(json_object_get(json_array_get(lanes, job->lane), "jobs"),
                              json_pack("{sI sI ss}", "package", (json_int_t)job->first->package,
                                        "cases", (json_int_t)job->cases.count, "record",
                                        job->first->record->digest));
    return forecast_of_lanes(store, lanes, LEVEL_VERIFIED, slots, err);
}
