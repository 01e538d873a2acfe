#include "coordinator/campaign/cost.h"

#include <inttypes.h>
#include <math.h>

#include "coordinator/evidence/next_step.h"

enum {
    CAMPAIGN = 1
};

const char *const basis_names[] = {"package", "like", "none", NULL};

/* One verdict for each way in which a campaign goes on. */
static const enum verdict turns[] = {VERDICT_MATCH, VERDICT_SLOWER, VERDICT_FAILED,
                                     VERDICT_INCONCLUSIVE};

/* Of one attempt, or of many. */
struct cost_sums {
    struct cost_subject subject;
    double seconds, cases;
    double reruns, turns[COUNT_OF(turns)];
    json_t *told; /* One attempt's phases, in their order; or NULL. */

    struct phases phases; /* They add up to `seconds`. */
    double told_attempts;
    double case_seconds_min, case_seconds_max;
    double attempts[2][LEVEL_REPLICATED + 1]; /* By `confirmed` and target; 0 until worked out. */
};

static const struct field sums_fields[] =
    TABLE_OF(FIELD_AS("package", cost_sums, subject.package),
             FIELD_AS("problem", cost_sums, subject.problem),
             FIELD_AS("profile", cost_sums, subject.profile),
             FIELD_AS("product", cost_sums, subject.product), FIELD(cost_sums, seconds),
             FIELD(cost_sums, cases), FIELD(cost_sums, reruns), FIELD_AS("phases", cost_sums, told),
             FIELD_AS("confirming", cost_sums, turns[0]), FIELD_AS("refuting", cost_sums, turns[1]),
             FIELD_AS("final", cost_sums, turns[2]), FIELD_AS("undecided", cost_sums, turns[3]));

/* Under BASIS_NONE are all attempts on the product. */
static struct cost_sums *sums_at(struct memo *history, const struct cost_subject *subject,
                                 enum basis basis)
{
    AUTO_FREE char *key =
        xasprintf("%d %" PRId64 " %s %s %s", basis, basis == BASIS_PACKAGE ? subject->package : 0,
                  basis == BASIS_NONE ? "" : subject->problem,
                  basis == BASIS_NONE ? "" : subject->profile, subject->product);

    return memo_at_text(history, key, sizeof(struct cost_sums));
}

/* The charge is what counts. Whatever of it the worker has not told is `other`. */
static struct phases phases_of(const struct cost_sums *attempt)
{
    struct phases told = {0};
    struct phases phases = {0};

    for (size_t i = 0; i < TIME_PHASE_COUNT; i++)
        told.seconds[i] = json_number_value(json_array_get(attempt->told, i));

    const double total = phases_total(&told);
    phases_add(&phases, &told, total > attempt->seconds ? attempt->seconds / total : 1);
    phases.seconds[TIME_OTHER] += fmax(attempt->seconds - total, 0);
    return phases;
}

static void add_attempt(struct cost_sums *sums, const struct cost_sums *attempt)
{
    const struct phases phases = phases_of(attempt);
    const double case_seconds = attempt->seconds / attempt->cases;

    sums->case_seconds_min =
        sums->cases > 0 ? fmin(sums->case_seconds_min, case_seconds) : case_seconds;
    sums->case_seconds_max = fmax(sums->case_seconds_max, case_seconds);
    sums->seconds += attempt->seconds;
    sums->cases += attempt->cases;
    sums->reruns += attempt->reruns;
    sums->told_attempts += attempt->told != NULL;
    phases_add(&sums->phases, &phases, 1);
    for (size_t i = 0; i < COUNT_OF(turns); i++)
        sums->turns[i] += attempt->turns[i];
}

int cost_read_history(struct store *store, const struct strings *records, struct memo *history,
                      struct error *err)
{
    AUTO(arena_clear) struct arena arena = {0};
    json_auto_t *digests = json_doc_from_strings(records);
    LIST(struct cost_sums) rows = {0};

    if (store_read(store, ALL_ROWS(&arena, sums_fields, &rows), err, SQL_FORECAST_HISTORY,
                   P_INTEGER(COST_ATTEMPTS_MAX), P_JSON(digests)) < 0)
        return -1;
    EACH (row, rows) {
        row->seconds = fmax(row->seconds, 0);
        for (enum basis basis = 0; basis < BASIS_COUNT && row->cases > 0; basis++)
            add_attempt(sums_at(history, &row->subject, basis), row);
    }
    return 0;
}

/* Each is from a witness of its own, as a follow-up for replication is. */
static struct evidence imagine(enum verdict verdict, int64_t campaign, size_t number)
{
    const struct digest own = digest_of(&number, sizeof(number));

    return (struct evidence){verdict, true, .campaign = campaign,
                             .witness = {(int64_t)number + 1, own, own}};
}

/* Plays the campaign's own stopping rules through, with verdicts as frequent as they have been. */
static double reruns_to_come(const struct cost_sums *sums, enum level target,
                             struct history *history)
{
    double expected = 1;

    if (next_step_of(history, &(struct outlook){CAMPAIGN, target}).step != STEP_RERUN)
        return 0;
    for (size_t i = 0; i < COUNT_OF(turns); i++) {
        const double count = sums->turns[i];
        const size_t place = history->reruns.count;

        if (count == 0)
            continue;
        history->reruns.items[history->reruns.count++] = imagine(turns[i], CAMPAIGN, place);
        expected += count / sums->reruns * reruns_to_come(sums, target, history);
        history->reruns.count = place;
    }
    return expected;
}

static double expected_attempts(struct cost_sums *sums, const struct cost_subject *subject)
{
    double *attempts = &sums->attempts[subject->confirmed][subject->target];

    if (sums->reruns == 0) /* Until there are verdicts, all are taken to be matches. */
        sums->reruns = sums->turns[0] = 1;
    if (*attempts == 0) {
        struct evidence reruns[1 + CAMPAIGN_RERUNS_MAX] = {imagine(VERDICT_MATCH, 0, 0)};
        struct history history = {.reruns = {reruns, subject->confirmed}};

        *attempts = reruns_to_come(sums, subject->target, &history);
    }
    return *attempts;
}

static bool is_of_job(enum time_phase phase)
{
    return phase == TIME_STARTING || phase == TIME_COMPILING || phase == TIME_CALIBRATION;
}

/* What a process and a calibration take is known as soon as any job has run on the product. */
static void assume(const struct cost_subject *subject, const struct cost_sums *product,
                   struct cost *cost)
{
    const struct assumed_sum *assumed = subject->assumed;
    const double usual = phases_total(&assumed->phases);

    for (enum time_phase phase = 0; phase < TIME_PHASE_COUNT; phase++) {
        const bool is_measured =
            product->told_attempts > 0 && (phase == TIME_STARTING || phase == TIME_CALIBRATION);

        cost->phases.seconds[phase] =
            is_measured        ? product->phases.seconds[phase] / product->told_attempts
            : is_of_job(phase) ? assumed->phases.seconds[phase] / assumed->jobs
                               : assumed->phases.seconds[phase] / assumed->cases * subject->cases;
    }
    cost->low_seconds = phases_total(&cost->phases) * assumed->low_seconds / usual;
    cost->high_seconds = phases_total(&cost->phases) * assumed->high_seconds / usual;
}

struct cost cost_of(struct memo *history, const struct cost_subject *subject)
{
    enum basis basis = BASIS_PACKAGE;

    while (basis < BASIS_NONE && sums_at(history, subject, basis)->cases == 0)
        basis++;

    struct cost_sums *sums = sums_at(history, subject, basis);
    struct cost cost = {basis, basis < BASIS_NONE || subject->assumed,
                        .attempts = expected_attempts(sums, subject)};
    if (basis < BASIS_NONE) {
        phases_add(&cost.phases, &sums->phases, subject->cases / sums->cases);
        cost.low_seconds = sums->case_seconds_min * subject->cases;
        cost.high_seconds = sums->case_seconds_max * subject->cases;
    } else if (subject->assumed) {
        assume(subject, sums, &cost);
    }
    return cost;
}
