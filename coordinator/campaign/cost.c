#include "coordinator/campaign/cost.h"

#include <inttypes.h>

enum {
    KEY_COUNT = 3,
    CAMPAIGN = 1
};

const char *const basis_names[] = {"package", "like", "none", NULL};

/* One verdict for each way in which a campaign goes on, and the sum that counts its kind. */
static const struct {
    enum verdict verdict;
    const char *sum;
} turns[] = {{VERDICT_MATCH, "confirming"},
             {VERDICT_SLOWER, "refuting"},
             {VERDICT_FAILED, "final"},
             {VERDICT_INCONCLUSIVE, "undecided"}};

/* Keys go from the narrowest to the widest. The caller frees it. */
static char *key_of(const struct cost_subject *subject, int width)
{
    return xasprintf("%" PRId64 " %s %s", width < 1 ? subject->package : 0,
                     width < 2 ? subject->profile : "", subject->product);
}

static void add_row(json_t *sums, const json_t *row)
{
    int64_t undecided = json_doc_integer(row, "reruns", 0);

    for (size_t i = 0; i + 1 < COUNT_OF(turns); i++) {
        json_doc_tally(sums, turns[i].sum, json_doc_integer(row, turns[i].sum, 0));
        undecided -= json_doc_integer(row, turns[i].sum, 0);
    }
    json_doc_tally(sums, "undecided", undecided);
    json_doc_tally(sums, "reruns", json_doc_integer(row, "reruns", 0));
    json_doc_tally(sums, "cases", json_doc_integer(row, "cases", 0));
    json_object_set_new(
        sums, "seconds",
        json_real(json_doc_number(sums, "seconds", 0) + json_doc_number(row, "seconds", 0)));
}

json_t *cost_read_history(struct store *store, const json_t *records, struct error *err)
{
    json_auto_t *rows =
        store_ask(store, err, SQL_FORECAST_HISTORY, P_INTEGER(COST_ATTEMPTS_MAX), P_JSON(records));
    json_t *history = rows ? json_object() : NULL;
    size_t index;
    json_t *row;

    json_array_foreach (rows, index, row) {
        const struct cost_subject subject = {json_doc_integer(row, "package", 0),
                                             json_doc_text(row, "profile"),
                                             json_doc_text(row, "product")};

        for (int width = 0; width < KEY_COUNT && json_doc_integer(row, "cases", 0) > 0; width++) {
            AUTO_FREE char *key = key_of(&subject, width);

            if (!json_object_get(history, key))
                json_object_set_new(history, key, json_object());
            add_row(json_object_get(history, key), row);
        }
    }
    return history;
}

/* Each is from a witness of its own, as a follow-up for replication is. */
static struct evidence imagine(enum verdict verdict, int64_t campaign, size_t number)
{
    const struct digest own = digest_of(&number, sizeof(number));

    return (struct evidence){verdict, true, false, campaign, {(int64_t)number + 1, own, own}};
}

/* Plays the campaign's own stopping rules through, with verdicts as frequent as they have been. */
static double reruns_to_come(const json_t *sums, enum level target, struct history *history)
{
    struct witness unlike;
    double expected = 1;

    if (level_next_step(history, CAMPAIGN, target, &unlike) != STEP_RERUN)
        return 0;
    for (size_t i = 0; i < COUNT_OF(turns); i++) {
        const double count = json_doc_number(sums, turns[i].sum, 0);
        const size_t place = history->reruns.count;

        if (count == 0)
            continue;
        history->reruns.items[history->reruns.count++] = imagine(turns[i].verdict, CAMPAIGN, place);
        expected +=
            count / json_doc_number(sums, "reruns", 1) * reruns_to_come(sums, target, history);
        history->reruns.count = place;
    }
    return expected;
}

static double expected_attempts(json_t *sums, const struct cost_subject *subject)
{
    const char *key = subject->confirmed ? "confirmed" : level_names[subject->target];

    if (!json_doc_at(sums, key)) {
        struct evidence reruns[1 + CAMPAIGN_RERUNS_MAX] = {imagine(VERDICT_MATCH, 0, 0)};
        struct history history = {.reruns = {reruns, subject->confirmed}};

        json_object_set_new(sums, key, json_real(reruns_to_come(sums, subject->target, &history)));
    }
    return json_doc_number(sums, key, 1);
}

struct cost cost_of(json_t *history, const struct cost_subject *subject)
{
    for (int width = 0; width < KEY_COUNT; width++) {
        AUTO_FREE char *key = key_of(subject, width);
        json_t *sums = json_object_get(history, key);

        if (sums)
            return (struct cost){width ? BASIS_LIKE : BASIS_PACKAGE,
                                 json_doc_number(sums, "seconds", 0) /
                                     json_doc_number(sums, "cases", 1),
                                 expected_attempts(sums, subject)};
    }
    return (struct cost){BASIS_NONE};
}
