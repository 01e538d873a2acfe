#include "coordinator/schedule/job.h"

const char *const job_state_names[] = {"queued", "leased", "done", "abandoned", NULL};

static const char *const purpose_names[] = {"work",       "repeat", "paired",
                                            "spot_check", "probe",  NULL};

static const struct job_transition {
    enum job_state from;
    enum job_event event;
    enum job_state to;
} transitions[] = {
    {JOB_QUEUED, EVENT_LEASED, JOB_LEASED},
    {JOB_QUEUED, EVENT_NOTHING_LEFT, JOB_DONE},
    {JOB_QUEUED, EVENT_RESULT_STORED, JOB_DONE}, /* A lost attempt delivered after all. */
    {JOB_LEASED, EVENT_RESULT_STORED, JOB_DONE},
    {JOB_LEASED, EVENT_ATTEMPT_ENDED, JOB_QUEUED},
    {JOB_LEASED, EVENT_OUT_OF_RETRIES, JOB_ABANDONED},
};

bool job_next_state(enum job_state from, enum job_event event, enum job_state *to)
{
    for (size_t i = 0; i < COUNT_OF(transitions); i++) {
        if (transitions[i].from == from && transitions[i].event == event) {
            *to = transitions[i].to;
            return true;
        }
    }
    return false;
}

struct leased_job *leased_job_new(const struct job *job, const struct nonce *nonce,
                                  const struct digest *host)
{
    struct leased_job *leased = xcalloc(1, sizeof(*leased));

    *leased = (struct leased_job){*job, job->lane->id, *nonce, *host};
    leased->job.lane = NULL;
    leased->job.at_head = false;
    leased->job.records.items = xcalloc(job->records.count, sizeof(struct job_record));
    for (size_t i = 0; i < job->records.count; i++)
        leased->job.records.items[i] =
            (struct job_record){order_record_copy(&job->records.items[i].order),
                                .chosen = job->records.items[i].chosen};
    return leased;
}

void leased_job_destroy(struct leased_job *leased)
{
    if (leased)
        job_free_records(&leased->job);
    free(leased);
}

void job_free_records(struct job *job)
{
    EACH (record, job->records)
        free(record->order.cases.items);
    free(job->records.items);
}

struct order job_order(const struct job *job)
{
    json_incref(job->lane->profile.document);
    json_incref(job->lane->need.document);
    return (struct order){.job = job->id,
                          .problem = job->problem,
                          .solution = job->solution,
                          .profile = job->lane->profile,
                          .need = job->lane->need};
}

size_t job_count_cases(const struct job *job)
{
    struct case_list cases = {0};

    EACH (record, job->records)
        if (record->open)
            case_list_merge(&cases, &record->order.cases);
    free(cases.items);
    return cases.count;
}

bool budget_is_spent(int64_t budget_ms, int64_t spent_ms)
{
    return budget_ms > 0 && spent_ms >= budget_ms;
}

bool culprits_have(const struct culprits *culprits, int64_t worker)
{
    for (size_t i = 0; i < COUNT_OF(culprits->workers); i++)
        if (culprits->workers[i] == worker)
            return true;
    return false;
}

static json_t *witness_encode(const struct witness *witness)
{
    if (!witness->worker)
        return json_object();
    return json_pack("{sI ss ss ss* so*}", "worker", (json_int_t)witness->worker, "host",
                     witness->host.text, "device", witness->device.text, "boot",
                     *witness->boot.text ? witness->boot.text : NULL, "owner",
                     witness->owner ? json_integer(witness->owner) : NULL);
}

bool lane_route_equal(const struct lane_route *a, const struct lane_route *b)
{
    return a->purpose == b->purpose && witness_equal(&a->unlike, &b->unlike) &&
           text_equal(a->device.text, b->device.text) &&
           text_equal(a->environment.text, b->environment.text);
}

bool lane_route_checks_a_device(const struct lane_route *route)
{
    return route->purpose >= PURPOSE_SPOT_CHECK;
}

bool lane_route_opens_rounds(const struct lane_route *route)
{
    return route->purpose == PURPOSE_PAIRED && !*route->device.text;
}

json_t *lane_route_encode(const struct lane_route *route)
{
    json_t *value = witness_encode(&route->unlike);

    if (route->purpose != PURPOSE_WORK)
        json_object_set_new(value, "purpose", json_string(purpose_names[route->purpose]));
    if (*route->device.text)
        json_object_set_new(value, route->purpose == PURPOSE_PROBE ? "probed" : "pinned",
                            json_string(route->device.text));
    if (*route->environment.text)
        json_object_set_new(value, "environment", json_string(route->environment.text));
    return value;
}

/* clang-format off */
static const struct json_schema witness_schema = {FIELDS(
    MUST("worker", &schema_counting),
    MUST("host", &schema_digest),
    MUST("device", &schema_digest),
    MAY("boot", &schema_digest),
    MAY("owner", &schema_counting),
    MAY("environment", &schema_digest))};
static const struct json_schema purpose_schema = {FIELDS(
    MAY("purpose", NAME_FROM(purpose_names)),
    MAY("probed", &schema_digest),
    MAY("pinned", &schema_digest),
    MAY("environment", &schema_digest))};
/* clang-format on */

int lane_route_decode(json_t *value, struct lane_route *route, struct error *err)
{
    if (json_schema_check(value,
                          json_object_get(value, "worker") ? &witness_schema : &purpose_schema,
                          "unlike", err) < 0)
        return -1;
    *route = (struct lane_route){
        (enum purpose)text_index(purpose_names, json_doc_text_or(value, "purpose", "work")),
        {json_doc_integer(value, "worker", 0), json_doc_digest_at(value, "host"),
         json_doc_digest_at(value, "device"), .boot = json_doc_digest_at(value, "boot"),
         .owner = json_doc_integer(value, "owner", 0)},
        json_doc_digest_at(value, json_object_get(value, "pinned") ? "pinned" : "probed"),
        json_doc_digest_at(value, "environment")};
    return 0;
}
