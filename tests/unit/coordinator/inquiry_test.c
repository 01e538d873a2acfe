/* What proves a device, and what puts a device, a worker or a problem in doubt. */
#include <math.h>

#include "coordinator/evidence/inquiry.h"
#include "tests/unit/support/sample.h"

#define BAND 0.05
#define FAILS (-1.0)
#define WRONG (-2.0)

/* Devices are numbered from 1, each on the worker of its number. */
struct dossier {
    struct inquiry_records records;
    int64_t last_id;
};

static struct digest device(int64_t number)
{
    return digest_of(&number, sizeof(number));
}

static struct dossier *dossier_make(void)
{
    struct dossier *dossier = arena_calloc(sample_arena(), 1, sizeof(*dossier));

    dossier->records.items = arena_calloc(sample_arena(), 64, sizeof(struct inquiry_record));
    return dossier;
}

static struct inquiry_record *add_record(struct dossier *dossier, double claimed_ns)
{
    struct inquiry_record *record = &dossier->records.items[dossier->records.count++];

    record->claimed_ns = claimed_ns;
    record->history.reruns.items = arena_calloc(sample_arena(), 32, sizeof(struct evidence));
    return record;
}

/* Of the last record, in an attempt and with a package of its own. */
static struct evidence *add_rerun(struct dossier *dossier, int64_t number, double ns)
{
    struct inquiry_record *record = &dossier->records.items[dossier->records.count - 1];
    struct evidence *rerun = &record->history.reruns.items[record->history.reruns.count++];
    const int64_t id = ++dossier->last_id;

    *rerun = (struct evidence){ns == FAILS   ? VERDICT_FAILED
                               : ns == WRONG ? VERDICT_INCORRECT
                                             : verdict_of_interval(&(struct estimate){ns, ns, ns},
                                                                   record->claimed_ns, BAND),
                               true,
                               .witness = {number, .device = device(number)},
                               .id = id,
                               .attempt = id,
                               .problem_key = device(0),
                               .package = id,
                               .measured_ns = fmax(ns, 0),
                               .band = BAND};
    return rerun;
}

/* Device 1 reads `own` on each record, and in turn one of its peers reads `theirs`. */
static struct dossier *compared(int records, int peers, double own, double theirs)
{
    struct dossier *dossier = dossier_make();

    for (int i = 0; i < records; i++) {
        add_record(dossier, 100);
        add_rerun(dossier, 1, own);
        add_rerun(dossier, 2 + i % peers, theirs);
    }
    return dossier;
}

static struct inquiry_answer kept(struct inquiry_answer answer)
{
    arena_take(sample_arena(), answer.reruns.items);
    return answer;
}

static struct inquiry_answer about_device(const struct dossier *dossier, int peers, bool exhausted)
{
    return kept(inquire_device(&dossier->records,
                               &(struct device_question){device(1), false, peers, exhausted}));
}

static struct inquiry_answer about_problem(const struct dossier *dossier, unsigned ruled_out)
{
    const struct digest key = device(0);

    return kept(inquire_problem(&dossier->records, &key, ruled_out));
}

TEST(the_rounds_of_one_record_weigh_no_more_than_another_record)
{
    for (int sick = 0; sick < 2; sick++) {
        struct dossier *dossier = compared(7, 1, sick ? 110 : 100, 100);

        add_record(dossier, 100);
        add_rerun(dossier, 2, 100);
        for (int round = 0; round < 24; round++)
            add_rerun(dossier, 1, sick ? 100 : 110);
        assert_int_equal(about_device(dossier, 1, false).conclusion,
                         sick ? CONCLUSION_DOUBT : CONCLUSION_AGREES);
    }
}

TEST(a_device_is_proven_or_doubted_once_enough_peers_have_been_heard)
{
    static const struct {
        int records;
        int peers;
        int peers_in_fleet;
        double own;
        double theirs;
        enum conclusion conclusion;
        bool exhausted;
    } rows[] = {
        {4, 3, 3, 100, 100, CONCLUSION_NONE},         {5, 3, 3, 102, 100, CONCLUSION_AGREES},
        {5, 3, 3, 200, 200, CONCLUSION_AGREES},       {5, 2, 3, 100, 100, CONCLUSION_NONE},
        {5, 1, 1, 100, 100, CONCLUSION_AGREES},       {12, 1, 3, 100, 100, CONCLUSION_AGREES},
        {2, 1, 1, 100, 100, CONCLUSION_AGREES, true}, {2, 1, 1, 107, 100, CONCLUSION_NONE, true},
        {0, 1, 0, 100, 100, CONCLUSION_NONE, true},

        {5, 3, 3, 93, 100, CONCLUSION_DOUBT},         {5, 3, 3, 100, 109, CONCLUSION_DOUBT},
        {5, 3, 3, 103.5, 100, CONCLUSION_NONE},       {12, 3, 3, 103.5, 100, CONCLUSION_AGREES},
        {12, 3, 3, 104.5, 100, CONCLUSION_DOUBT},     {12, 3, 3, 100, 104.5, CONCLUSION_AGREES},

        {5, 1, 1, 108, 100, CONCLUSION_DOUBT},        {5, 1, 1, 100, 108, CONCLUSION_PEER_DOUBT},
        {5, 1, 1, 120, 130, CONCLUSION_NONE},         {12, 1, 3, 100, 108, CONCLUSION_NONE},
    };

    EACH (row, ROWS(rows)) {
        const struct inquiry_answer answer =
            about_device(compared(row->records, row->peers, row->own, row->theirs),
                         row->peers_in_fleet, row->exhausted);

        if (answer.conclusion != row->conclusion)
            fail_msg("row %td concludes %d", row - rows, (int)answer.conclusion);
        assert_int_equal(answer.reruns.count, 2 * (size_t)row->records);
        assert_true(row->records == 0 || fabs(answer.bias - (row->own / row->theirs - 1)) < 1e-9);
    }
}

TEST(one_sick_peer_does_not_decide_and_a_device_that_scatters_is_not_proven)
{
    struct dossier *dossier = compared(6, 3, 100, 100);

    for (size_t i = 0; i < 6; i += 3)
        dossier->records.items[i].history.reruns.items[1].measured_ns = 150;
    assert_int_equal(about_device(dossier, 3, false).conclusion, CONCLUSION_AGREES);

    dossier = compared(12, 3, 100, 100);
    for (size_t i = 0; i < 12; i++)
        dossier->records.items[i].history.reruns.items[0].measured_ns = i % 2 ? 125 : 80;
    assert_int_equal(about_device(dossier, 3, false).conclusion, CONCLUSION_NONE);
}

TEST(other_software_does_not_put_a_device_in_doubt)
{
    struct dossier *dossier = compared(6, 3, 120, 100);

    EACH (record, dossier->records)
        record->history.reruns.items[0].other_software = true;
    assert_int_equal(about_device(dossier, 3, false).conclusion, CONCLUSION_NONE);
}

TEST(wrong_outputs_and_failures_count_when_they_are_alone_in_three_attempts)
{
    static const struct {
        int attempts;
        bool others_too;
        bool one_attempt;
        int sound; /* Further records that it runs well. */
        enum conclusion conclusion;
    } rows[] = {
        {2, false, false, 0, CONCLUSION_NONE}, {3, false, false, 0, CONCLUSION_DOUBT},
        {4, true, false, 0, CONCLUSION_NONE},  {4, false, true, 0, CONCLUSION_NONE},
        {3, false, false, 3, CONCLUSION_NONE},
    };

    EACH (row, ROWS(rows)) {
        for (int fails = 0; fails < 2; fails++) {
            const double bad = fails ? FAILS : WRONG;
            struct dossier *dossier = compared(row->attempts, 2, bad, row->others_too ? bad : 100);

            EACH (record, dossier->records)
                if (row->one_attempt)
                    record->history.reruns.items[0].attempt = 1;
            for (int i = 0; i < row->sound; i++) {
                add_record(dossier, 100);
                add_rerun(dossier, 1, 100);
                add_rerun(dossier, 2, 100);
            }
            assert_int_equal(about_device(dossier, 3, false).conclusion,
                             fails ? CONCLUSION_NONE : row->conclusion);
            assert_int_equal(kept(inquire_worker(&dossier->records, 1)).conclusion,
                             fails ? row->conclusion : CONCLUSION_NONE);
        }
    }
}

/* Claims of 10 µs, 20 µs and so on, and the times that were measured; 0 ends them. */
static struct dossier *tried(const double *us)
{
    struct dossier *dossier = dossier_make();

    for (size_t i = 0; us[i] != 0; i++) {
        add_record(dossier, 10000 * (double)(i + 1));
        add_rerun(dossier, 1, us[i] > 0 ? 1000 * us[i] : us[i]);
    }
    return dossier;
}

TEST(a_problem_is_in_doubt_when_five_and_nearly_all_of_its_records_go_wrong_alike)
{
    static const struct {
        double us[14];
        const char *reason; /* Or NULL. */
    } rows[] = {
        {{12, 24, 36, 48}},
        {{12, 24, 36, 48, 60}, "5 of 5 records that were tried read about 20% over"},
        {{12, 24, 36, 48, 60, 60}, "5 of 6"},
        {{12, 24, 36, 48, 60, 60, 70}},
        {{12, 30, 60, 120, 25}},
        {{5.3, 15.3, 25.3, 35.3, 45.3, 55.3, 65.3, 75.3, 85.3, 95.3, 105.3, 115.3},
         "12 of 12 records that were tried read about 4.70 µs under"},
        {{FAILS, FAILS, FAILS, FAILS, FAILS}, "5 of 5"},
        {{WRONG, WRONG, WRONG, WRONG, WRONG}, "5 of 5"},
        {{WRONG, WRONG, WRONG, FAILS, FAILS, FAILS}},
    };

    EACH (row, ROWS(rows)) {
        const struct dossier *dossier = tried(row->us);
        const struct inquiry_answer answer = about_problem(dossier, 0);

        assert_int_equal(answer.conclusion, row->reason ? CONCLUSION_DOUBT : CONCLUSION_NONE);
        assert_contains(answer.reason, row->reason ?: "");
        assert_int_equal(answer.package, 0);
        assert_int_equal(about_problem(dossier, 1U << answer.cause).conclusion, CONCLUSION_NONE);
    }
}

TEST(what_follows_a_refusal_puts_nothing_in_doubt)
{
    static const double news[] = {120, WRONG, FAILS};

    for (size_t i = 0; i < COUNT_OF(news); i++) {
        /* A fallback that is right says nothing against the device that ran the kernel itself. */
        for (size_t refused = 0; refused < 2; refused++) {
            struct dossier *dossier = compared(6, 3, news[i], 100);

            EACH (record, dossier->records)
                record->history.reruns.items[refused].refused = true;
            assert_int_equal(about_device(dossier, 3, false).conclusion, CONCLUSION_NONE);
            assert_int_equal(kept(inquire_worker(&dossier->records, 1)).conclusion,
                             CONCLUSION_NONE);
        }

        struct dossier *dossier = compared(6, 3, news[i], news[i]);
        EACH (record, dossier->records)
            EACH (rerun, record->history.reruns)
                rerun->refused = true;
        assert_int_equal(about_problem(dossier, 0).missed, 0);
    }
}

TEST(misses_that_may_yet_be_a_devices_hold_a_problem_up_without_a_doubt)
{
    for (int unproven = 0; unproven < 2; unproven++) {
        struct dossier *dossier = tried((double[]){12, 24, 36, 48, 60, 0});

        EACH (record, dossier->records)
            *(unproven ? &record->history.reruns.items->unproven : &record->pending) = true;
        assert_int_equal(about_problem(dossier, 0).conclusion, CONCLUSION_NONE);
        assert_int_equal(about_problem(dossier, 0).missed, 5);
    }
}

TEST(one_package_that_fails_is_doubted_alone_and_one_that_is_wrong_is_vetoed)
{
    for (int fails = 0; fails < 2; fails++) {
        const double bad = fails ? FAILS : WRONG;
        struct dossier *dossier = tried((double[]){bad, bad, bad, bad, bad, 0});

        EACH (record, dossier->records)
            record->history.reruns.items->package = 7;
        assert_int_equal(about_problem(dossier, 0).conclusion,
                         fails ? CONCLUSION_DOUBT : CONCLUSION_NONE);
        assert_int_equal(about_problem(dossier, 0).package, fails ? 7 : 0);
    }
}

static void reverse(struct dossier *dossier)
{
    struct inquiry_record *records = dossier->records.items;

    for (size_t i = 0, last = dossier->records.count - 1; i < last - i; i++) {
        const struct inquiry_record record = records[i];

        records[i] = records[last - i];
        records[last - i] = record;
    }
    EACH (record, dossier->records) {
        const struct evidence rerun = record->history.reruns.items[0];

        record->history.reruns.items[0] = record->history.reruns.items[1];
        record->history.reruns.items[1] = rerun;
    }
}

TEST(no_answer_depends_on_the_order_of_records_or_reruns)
{
    uint64_t seed = 3;
    int doubts[3] = {0};

    for (int round = 0; round < 600; round++) {
        static const double readings[] = {100, 102, 104.5, 108, 93, FAILS, WRONG};
        const double own = readings[sample_random(&seed) % COUNT_OF(readings)];
        const double theirs = round % 3 ? 100 : own;
        struct dossier *dossier = dossier_make();
        struct inquiry_answer answers[2][3];

        for (uint64_t left = 3 + sample_random(&seed) % 12; left > 0; left--) {
            add_record(dossier, 100);
            add_rerun(dossier, 1, sample_random(&seed) % 5 ? own : 100);
            add_rerun(dossier, 2 + (int64_t)(sample_random(&seed) % 3),
                      sample_random(&seed) % 9 ? theirs : 120);
        }
        for (int order = 0; order < 2; order++) {
            answers[order][0] = about_device(dossier, 3, false);
            answers[order][1] = kept(inquire_worker(&dossier->records, 1));
            answers[order][2] = about_problem(dossier, 0);
            reverse(dossier);
        }
        for (int kind = 0; kind < 3; kind++) {
            assert_int_equal(answers[0][kind].conclusion, answers[1][kind].conclusion);
            assert_string_equal(answers[0][kind].reason, answers[1][kind].reason);
            doubts[kind] += answers[0][kind].conclusion == CONCLUSION_DOUBT;
        }
    }
    assert_true(doubts[0] > 20 && doubts[1] > 20 && doubts[2] > 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(the_rounds_of_one_record_weigh_no_more_than_another_record),
        RUN(a_device_is_proven_or_doubted_once_enough_peers_have_been_heard),
        RUN(one_sick_peer_does_not_decide_and_a_device_that_scatters_is_not_proven),
        RUN(what_follows_a_refusal_puts_nothing_in_doubt),
        RUN(other_software_does_not_put_a_device_in_doubt),
        RUN(wrong_outputs_and_failures_count_when_they_are_alone_in_three_attempts),
        RUN(a_problem_is_in_doubt_when_five_and_nearly_all_of_its_records_go_wrong_alike),
        RUN(misses_that_may_yet_be_a_devices_hold_a_problem_up_without_a_doubt),
        RUN(one_package_that_fails_is_doubted_alone_and_one_that_is_wrong_is_vetoed),
        RUN(no_answer_depends_on_the_order_of_records_or_reruns),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
