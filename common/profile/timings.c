#include "common/profile/timings.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "common/json/json_schema.h"
#include "common/profile/median.h"

/* The 0.95 quantile of Student's t, from one degree of freedom up. */
static const double student_t[TIMINGS_TRIALS_MAX - 1] = {
    6.313751515, 2.919985580, 2.353363435, 2.131846786, 2.015048373, 1.943180281,
    1.894578605, 1.859548038, 1.833112933, 1.812461123, 1.795884819, 1.782287556,
    1.770933396, 1.761310136, 1.753050356, 1.745883676, 1.739606726, 1.734063607,
    1.729132812, 1.724718243, 1.720742903, 1.717144374, 1.713871528, 1.710882080,
    1.708140761, 1.705617920, 1.703288446, 1.701130934, 1.699127027, 1.697260887,
};

enum {
    SKIM_BLOCK_SAMPLES = 1024
};

#define SAMPLE_NS_MIN 0.001
#define SAMPLE_NS_MAX 1e15

/* clang-format off */
static const struct json_schema cases_schema = {SCHEMA_LIST, 1, .item = OPEN_OBJECT(
    MAY("index", &schema_natural),
    MUST("trials", LIST_OF(LIST_OF(NUMBER_IN(SAMPLE_NS_MIN, SAMPLE_NS_MAX), 1, 0),
                           TRIALS_MIN, TIMINGS_TRIALS_MAX)))};
/* clang-format on */

int timings_decode(json_t *cases, struct timings *timings, struct error *err)
{
    size_t index;
    json_t *entry;

    if (json_schema_check(cases, &cases_schema, "cases", err) < 0)
        return -1;
    json_array_foreach (cases, index, entry) {
        const json_t *trials = json_doc_at(entry, "trials");
        struct case_timings *decoded = LIST_ADD(&timings->cases);

        decoded->index = (size_t)json_doc_integer(entry, "index", (int64_t)index);
        for (size_t t = 0; t < json_array_size(trials); t++) {
            const json_t *values = json_array_get(trials, t);
            struct samples *samples = LIST_ADD(&decoded->trials);

            samples->count = json_array_size(values);
            samples->items = xcalloc(samples->count, sizeof(double));
            for (size_t i = 0; i < samples->count; i++)
                samples->items[i] = json_number_value(json_array_get(values, i));
        }
        if (decoded->trials.count != timings_trial_count(timings))
            return FAIL(err, "cases[%zu].trials: has %zu trials where the first case has %zu",
                        index, decoded->trials.count, timings_trial_count(timings));
    }
    return 0;
}

static bool json_fast_samples(struct json_fast *fast, struct samples *samples)
{
    double block[SKIM_BLOCK_SAMPLES];
    bool more = json_fast_character(fast, '[');

    while (more) {
        const size_t count = json_fast_numbers(fast, block, COUNT_OF(block), &more);
        bool good = count > 0;

        for (size_t i = 0; i < count; i++)
            good &= (block[i] >= SAMPLE_NS_MIN) & (block[i] <= SAMPLE_NS_MAX);
        if (!good)
            return false;
        samples->items = xrealloc(samples->items, (samples->count + count) * sizeof(double));
        memcpy(samples->items + samples->count, block, count * sizeof(double));
        samples->count += count;
    }
    return samples->count > 0 && json_fast_character(fast, ']');
}

static bool json_fast_case(struct json_fast *fast, struct case_timings *entry)
{
    double index = 0;

    if (!json_fast_text(fast, "{\"index\":") || !json_fast_number(fast, &index) || signbit(index) ||
        index > JSON_DOC_INTEGER_MAX || index != trunc(index) ||
        !json_fast_text(fast, ",\"trials\":["))
        return false;
    entry->index = (size_t)index;
    do {
        if (entry->trials.count == TIMINGS_TRIALS_MAX ||
            !json_fast_samples(fast, LIST_ADD(&entry->trials)))
            return false;
    } while (json_fast_character(fast, ','));
    return entry->trials.count >= TRIALS_MIN && json_fast_text(fast, "]}");
}

bool timings_skim(struct json_fast *fast, struct timings *timings)
{
    if (!json_fast_character(fast, '['))
        return false;
    do {
        struct case_timings *entry = LIST_ADD(&timings->cases);

        if (!json_fast_case(fast, entry) || entry->trials.count != timings_trial_count(timings))
            return false;
    } while (json_fast_character(fast, ','));
    return json_fast_character(fast, ']');
}

json_t *timings_encode(const struct timings *timings)
{
    json_t *cases = json_array();

    EACH (entry, timings->cases) {
        json_t *trials = json_array();

        EACH (samples, entry->trials) {
            json_t *values = json_array();

            EACH (ns, *samples)
                json_array_append_new(values, json_real(*ns));
            json_array_append_new(trials, values);
        }
        json_array_append_new(
            cases, json_pack("{sI so}", "index", (json_int_t)entry->index, "trials", trials));
    }
    return cases;
}

void timings_free(struct timings *timings)
{
    EACH (entry, timings->cases) {
        EACH (samples, entry->trials)
            free(samples->items);
        free(entry->trials.items);
    }
    free(timings->cases.items);
    *timings = (struct timings){0};
}

void timings_add_trial(struct case_timings *timings, const struct samples *samples)
{
    *LIST_ADD(&timings->trials) =
        (struct samples){xmemdup(samples->items, samples->count * sizeof(double)), samples->count};
}

size_t timings_trial_count(const struct timings *timings)
{
    return timings->cases.count > 0 ? timings->cases.items[0].trials.count : 0;
}

double samples_statistic(const struct samples *samples, enum statistic statistic)
{
    const size_t count = samples->count;
    double sum = 0;

    assert(count > 0);
    if (statistic == STATISTIC_MEDIAN)
        return median_of(samples->items, count);
    EACH (ns, *samples)
        sum += *ns;
    return sum / (double)count;
}

double samples_value(const struct samples *samples, const struct profile *profile)
{
    const size_t rounds =
        profile->rounds > 1 && samples->count % profile->rounds == 0 ? profile->rounds : 1;
    const size_t each = samples->count / rounds;
    double sum = 0;

    for (size_t i = 0; i < rounds; i++)
        sum += samples_statistic(&(struct samples){samples->items + i * each, each},
                                 profile->statistic);
    return sum / (double)rounds;
}

double timings_case_ns(const struct case_timings *timings, const struct profile *profile)
{
    double sum = 0;

    EACH (samples, timings->trials)
        sum += log(samples_value(samples, profile));
    return exp(sum / (double)timings->trials.count);
}

/* Adds the logarithm of each case's value to `case_logs`, unless that is NULL. */
static double log_trial_value(const struct timings *timings, size_t trial,
                              const struct profile *profile, double *case_logs)
{
    double sum = 0;
    double sum_of_logs = 0;
    double last = 0;

    EACH (entry, timings->cases) {
        last = samples_value(&entry->trials.items[trial], profile);
        sum += last;
        sum_of_logs += log(last);
        if (case_logs)
            case_logs[entry - timings->cases.items] += log(last);
    }
    if (profile->aggregate == AGGREGATE_GEOMEAN)
        return sum_of_logs / (double)timings->cases.count;
    return log(profile->aggregate == AGGREGATE_MEAN ? sum / (double)timings->cases.count : last);
}

struct estimate timings_estimate_cases(const struct timings *timings, const struct profile *profile,
                                       double *cases_ns)
{
    const size_t count = timings_trial_count(timings);
    double logs[TIMINGS_TRIALS_MAX];
    double mean = 0;
    double squares = 0;

    assert(count >= 2 && count <= TIMINGS_TRIALS_MAX);
    for (size_t i = 0; i < count; i++) {
        logs[i] = log_trial_value(timings, i, profile, cases_ns);
        mean += logs[i];
    }
    mean /= (double)count;
    for (size_t i = 0; i < count; i++)
        squares += (logs[i] - mean) * (logs[i] - mean);
    for (size_t i = 0; cases_ns && i < timings->cases.count; i++)
        cases_ns[i] = exp(cases_ns[i] / (double)count);

    const double half_width = student_t[count - 2] * sqrt(squares / (double)(count * (count - 1)));
    return (struct estimate){exp(mean), exp(mean - half_width), exp(mean + half_width), half_width};
}

struct estimate timings_estimate(const struct timings *timings, const struct profile *profile)
{
    return timings_estimate_cases(timings, profile, NULL);
}

bool timings_suffice(const struct timings *timings, const struct profile *profile)
{
    return timings_trial_count(timings) >= TRIALS_MIN &&
           timings_estimate(timings, profile).half_width <= log1p(profile->band) / 3;
}
