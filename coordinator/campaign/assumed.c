#include "coordinator/campaign/assumed.h"

enum {
    /* Beyond these, a problem's jobs are taken to be like the first. */
    JOBS_MODELLED_MAX = 1000
};

/* Records with the same code, which may share a job. */
struct likely_job {
    size_t sum;
    const struct profile *profile;
    struct shapes shapes;
    struct strings workloads;
    size_t records;
};

struct sorting {
    LIST(struct assumed_sum) sums;
    LIST(struct likely_job) jobs;
    struct memo sum_numbers, job_numbers; /* These count from 1. */
    LIST(double) modelled_records;        /* For each sum. */
    const struct plan *last;              /* Most plans have the sum of the one before. */
    size_t last_place;
};

static void sorting_free(struct sorting *sorting)
{
    EACH (job, sorting->jobs) {
        free(job->shapes.cases.items);
        strings_free(&job->workloads);
    }
    free(sorting->jobs.items);
    free(sorting->modelled_records.items);
    memo_free(&sorting->sum_numbers);
    memo_free(&sorting->job_numbers);
}

static size_t sum_for(struct sorting *sorting, const struct plan *plan)
{
    const char *problem =
        plan->package ? plan->problem->digest.text : plan->record->operation_digest;
    AUTO_FREE char *key = xasprintf("%s %s %s", problem, plan->profile->name, plan->need.product);
    size_t *number = memo_at_text(&sorting->sum_numbers, key, sizeof(*number));

    if (*number == 0) {
        *LIST_ADD(&sorting->sums) =
            (struct assumed_sum){problem, plan->profile->digest.text, plan->need.product};
        *LIST_ADD(&sorting->modelled_records) = 0;
        *number = sorting->sums.count;
    }
    return *number - 1;
}

static int add_plan(struct catalog *catalog, struct sorting *sorting, const struct plan *plan,
                    struct error *err)
{
    const struct record *record = plan->record;
    const struct plan *last = sorting->last;
    const bool is_like_last = last && plan->problem && plan->problem == last->problem &&
                              plan->profile == last->profile &&
                              plan->need.document == last->need.document;
    const size_t place = is_like_last ? sorting->last_place : sum_for(sorting, plan);
    struct assumed_sum *sum = &sorting->sums.items[place];

    sorting->last = plan;
    sorting->last_place = place;
    sum->records++;
    if (sum->jobs >= JOBS_MODELLED_MAX)
        return 0;
    sorting->modelled_records.items[place]++;

    AUTO_FREE char *key =
        xasprintf("%zu %p %lld %s", place, (void *)plan->need.document, (long long)plan->package,
                  plan->package ? "" : record->code.source_digest);
    size_t *number = memo_at_text(&sorting->job_numbers, key, sizeof(*number));
    if (*number == 0 || sorting->jobs.items[*number - 1].records == JOB_RECORDS_MAX) {
        *LIST_ADD(&sorting->jobs) = (struct likely_job){place, plan->profile};
        *number = sorting->jobs.count;
        sum->jobs++;
    }

    struct likely_job *job = &sorting->jobs.items[*number - 1];
    job->records++;
    if (strings_has(&job->workloads, record->workload_digest))
        return 0;
    strings_add(&job->workloads, record->workload_digest);
    return shapes_add(catalog, plan, &job->shapes, err);
}

static void sum_up(struct sorting *sorting)
{
    EACH (sum, sorting->sums)
        sum->jobs = 0;
    EACH (job, sorting->jobs) {
        struct assumed_sum *sum = &sorting->sums.items[job->sum];
        const double weight = sum->records / sorting->modelled_records.items[job->sum];
        const struct phases low = unit_times_of_job(job->profile, &job->shapes, OUTLOOK_LOW);
        const struct phases usual = unit_times_of_job(job->profile, &job->shapes, OUTLOOK_USUAL);
        const struct phases high = unit_times_of_job(job->profile, &job->shapes, OUTLOOK_HIGH);

        sum->jobs += weight;
        sum->cases += weight * (double)job->shapes.cases.count;
        sum->low_seconds += weight * phases_total(&low);
        sum->high_seconds += weight * phases_total(&high);
        phases_add(&sum->phases, &usual, weight);
    }
}

int assumed_of_plans(struct catalog *catalog, const struct plans *plans, enum level target,
                     bool runnable, struct assumed_sums *sums, struct error *err)
{
    AUTO(sorting_free) struct sorting sorting = {0};
    int status = 0;

    EACH (plan, *plans)
        if (status == 0 && plan->record->level < target &&
            (runnable ? plan->runnable : plan_lacks_only_package(plan)))
            status = add_plan(catalog, &sorting, plan, err);
    if (status == 0)
        sum_up(&sorting);
    *sums =
        (struct assumed_sums){arena_take(&catalog->arena, sorting.sums.items), sorting.sums.count};
    return status;
}

json_t *assumed_encode(const struct assumed_sums *sums)
{
    json_t *list = json_array();

    EACH (sum, *sums)
        json_array_append_new(list, json_pack("{ss ss ss sf sf sf sf so}", "problem", sum->problem,
                                              "profile", sum->profile, "product", sum->product,
                                              "jobs", sum->jobs, "cases", sum->cases, "low",
                                              sum->low_seconds, "high", sum->high_seconds,
                                              "seconds", phases_encode(&sum->phases)));
    return list;
}

struct assumed_sums assumed_decode(const json_t *document, struct arena *arena)
{
    const size_t count = json_array_size(document);
    struct assumed_sum *sums = arena_calloc(arena, count, sizeof(*sums));

    for (size_t i = 0; i < count; i++) {
        const json_t *entry = json_array_get(document, i);

        sums[i] = (struct assumed_sum){
            json_doc_text_or(entry, "problem", ""),
            json_doc_text_or(entry, "profile", ""),
            json_doc_text_or(entry, "product", ""),
            .jobs = json_doc_number(entry, "jobs", 1),
            .cases = json_doc_number(entry, "cases", 1),
            .low_seconds = json_doc_number(entry, "low", 0),
            .high_seconds = json_doc_number(entry, "high", 0),
            .phases = phases_decode(json_doc_at(entry, "seconds")),
        };
    }
    return (struct assumed_sums){sums, count};
}
