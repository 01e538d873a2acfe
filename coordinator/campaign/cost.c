#include "coordinator/campaign/cost.h"

#include <inttypes.h>

#include "coordinator/evidence/next_step.h"

enum {
    KEY_COUNT = 3,
    CAMPAIGN = 1
};

const char *const basis_names[] = {"package", "like", "none", NULL};

/* One verdict for each way in which a campaign goes on. */
static const enum verdict turns[] = {VERDICT_MATCH, VERDICT_SLOWER, VERDICT_FAILED,
                                     VERDICT_INCONCLUSIVE};

struct cost_sums {
    struct cost_subject subject;
    double seconds, cases;
    double reruns, turns[COUNT_OF(turns)];
    double attempts[2][LEVEL_REPLICATED + 1]; /* By `confirmed` and target; 0 until worked out. */
};

static const struct field sums_fields[] =
    TABLE_OF(FIELD_AS("package", cost_sums, subject.package),
             FIELD_AS("profile", cost_sums, subject.profile),
             FIELD_AS("product", cost_sums, subject.product), FIELD(cost_sums, seconds),
             FIELD(cost_sums, cases), FIELD(cost_sums, reruns),
             FIELD_AS("confirming", cost_sums, turns[0]), FIELD_AS("refuting", cost_sums, turns[1]),
             FIELD_AS("final", cost_sums, turns[2]), FIELD_AS("undecided", cost_sums, turns[3]));

/* Widths go from the narrowest key to the widest. */
static struct cost_sums *sums_at(struct memo *history, const struct cost_subject *subject,
                                 int width)
{
    AUTO_FREE char *key = xasprintf("%" PRId64 " %s %s", width < 1 ? subject->package : 0,
                                    width < 2 ? subject->profile : "", subject->product);

    return memo_at_text(history, key, sizeof(struct cost_sums));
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
        for (int width = 0; width < KEY_COUNT && row->cases > 0; width++) {
            struct cost_sums *sums = sums_at(history, &row->subject, width);

            sums->seconds += row->seconds;
            sums->cases += row->cases;
            sums->reruns += row->reruns;
            for (size_t i = 0; i < COUNT_OF(turns); i++)
                sums->turns[i] += row->turns[i];
        }
    }
    return 0;
}

/* Each is from a witness of its own, as a follow-up for replication is. */
static struct evidence imagine(enum verdict verdict, int64_t campaign, size_t number)
{
    const struct digest own = digest_of(&number, sizeof(number));

    return (struct evidence){verdict, true, false, campaign, {(int64_t)number + 1, own, own}};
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

    if (*attempts == 0) {
        struct evidence reruns[1 + CAMPAIGN_RERUNS_MAX] = {imagine(VERDICT_MATCH, 0, 0)};
        struct history history = {.reruns = {reruns, subject->confirmed}};

        *attempts = reruns_to_come(sums, subject->target, &history);
    }
    return *attempts;
}

struct cost cost_of(struct memo *history, const struct cost_subject *subject)
{
    for (int width = 0; width < KEY_COUNT; width++) {
        struct cost_sums *sums = sums_at(history, subject, width);

        if (sums->cases > 0)
            return (struct cost){width ? BASIS_LIKE : BASIS_PACKAGE, sums->seconds / sums->cases,
                                 expected_attempts(sums, subject)};
    }
    return (struct cost){BASIS_NONE};
}
