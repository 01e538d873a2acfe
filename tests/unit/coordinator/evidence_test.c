#include <math.h>
#include <string.h>

#include "coordinator/evidence/level.h"
#include "coordinator/evidence/result.h"
#include "tests/unit/support/sample.h"

#define HASH "0000000000000000000000000000000000000000000000000000000000000000"
#define OTHER "'sha256:" HASH "'"

/* Two records; the first has the cases 4 and 2. */
static struct order make_order(void)
{
    static size_t cases[] = {4, 2};
    struct order_record *records = arena_calloc(sample_arena(), 2, sizeof(*records));

    records[0] = (struct order_record){digest_of("a", 1), BINDING_DIGEST, {cases, 2}};
    records[1] = (struct order_record){digest_of("b", 1), BINDING_VOUCHED, {cases, 1}};
    return (struct order){.attempt = 7,
                          .nonce = {"0123456789abcdef0123456789abcdef"},
                          .problem = digest_of("p", 1),
                          .solution = digest_of("s", 1),
                          .profile = sample_profile("sol-execbench-v1.1"),
                          .records = {records, 2}};
}

static json_t *make_statement(size_t record, const char *edits)
{
    const struct order order = make_order();
    json_t *statement =
        sample_statement(&order, record, digest_of("h", 1), digest_of("d", 1), 1000);

    json_t *messages = messages_conceal(sample_edit(json_doc_at(statement, "predicate"), edits));

    if (messages)
        json_object_set_new(statement, MESSAGES_KEY, messages);
    return statement;
}

static const char *sealed(size_t record, const char *edits)
{
    return sample_seal(make_statement(record, edits), 1);
}

static int open_both(const char *first, const char *second, struct error *err)
{
    const char *bytes = sample_text("%s%s", first, second);
    const struct order order = make_order();
    const struct public_key key = sample_key(1).public_key;
    AUTO(result_free) struct result result = {0};

    return result_open(bytes, strlen(bytes), &order, &key, &result, err);
}

TEST(a_result_has_each_record_once_in_any_order)
{
    struct error err;

    assert_done(open_both(sealed(1, ""), sealed(0, ""), &err));
    assert_done(open_both(sealed(0, "status='timeout'; cases="), sealed(1, "later_key=1"), &err));
    assert_refused(open_both("", "", &err), "0 reruns for 2 records");
    assert_refused(open_both(sealed(0, ""), "", &err), "1 reruns for 2 records");
    assert_refused(open_both(sealed(0, ""), sealed(0, ""), &err), "envelope 2: it repeats");

    json_t *stranger = sample_edit(make_statement(1, ""), "subject.0.digest.sha256='" HASH "'");
    assert_refused(open_both(sealed(0, ""), sample_seal(stranger, 1), &err), "not in the order");
}

TEST(a_result_needs_its_workers_signature_over_these_very_bytes)
{
    json_t *envelope = sample_json(sealed(0, ""));
    struct error err;

    assert_refused(open_both(sealed(1, ""), sample_seal(make_statement(0, ""), 2), &err),
                   "envelope 2: the signature does not hold");
    json_object_set(envelope, "payload",
                    json_doc_at(sample_json(sealed(0, "detail='x'")), "payload"));
    assert_refused(open_both(sealed(1, ""), sample_canonical(envelope), &err), "does not hold");

    static const char *const rows[][2] = {
        {"signatures.0.sig='AAAA'", "does not hold"},
        {"signatures.0.sig='!'", "not base64"},
        {"signatures=[]", "not a DSSE envelope"},
        {"payloadType='text/plain'", "payloadType"},
    };
    EACH (row, ROWS(rows)) {
        envelope = sample_edit(sample_json(sealed(0, "")), (*row)[0]);
        assert_refused(open_both(sealed(1, ""), sample_canonical(envelope), &err), (*row)[1]);
    }
    assert_refused(open_both(sealed(1, ""), "{", &err), "not a DSSE envelope");
}

TEST(free_text_is_signed_by_its_digest_and_travels_beside_the_payload)
{
    const char *line = sealed(0, "status='timeout'; detail='on node7'; health.unread='on node8'");
    const struct public_key key = sample_key(1).public_key;
    AUTO(buffer_free) struct buffer envelope = {0};
    AUTO(payload_free) struct payload payload = {0};
    AUTO(rerun_free) struct rerun rerun = {0};
    struct error err;

    assert_done(open_both(line, sealed(1, ""), &err));
    buffer_puts(&envelope, line);

    json_auto_t *messages = envelope_take_messages(&envelope);
    assert_done(envelope_open(envelope.data, envelope.size, &key, &payload, &err));
    assert_null(strstr(envelope.data, "on node"));
    assert_null(strstr(payload.statement, "on node"));
    assert_null(strstr(payload.statement, json_doc_text(messages, "salt")));
    assert_done(rerun_decode(payload.statement, payload.size, &rerun, &err));
    assert_string_equal(rerun.health.unread, "(message not included)");
    assert_done(rerun_read_messages(&rerun, messages, &err));
    assert_string_equal(rerun.outcome.detail, "on node7");
    assert_string_equal(rerun.health.unread, "on node8");
}

TEST(a_result_whose_messages_are_altered_missing_or_signed_as_text_is_refused)
{
    static const char *const rows[][2] = {
        {"messages.detail='other'", "messages.detail is empty, or not the text"},
        {"messages.detail=", "messages.detail is empty, or not the text"},
        {"messages.hardware_fault='ECC'", "messages.hardware_fault is empty, or not the text"},
        {"messages.salt='0123456789abcdef0123456789abcdef'", "not the text"},
        {"messages=", "lacks its messages"},
    };
    struct error err;

    EACH (row, ROWS(rows)) {
        json_t *envelope = sample_edit(sample_json(sealed(0, "detail='slow'")), (*row)[0]);

        assert_refused(open_both(sealed(1, ""), sample_canonical(envelope), &err), (*row)[1]);
    }
    assert_refused(open_both(sealed(1, ""), sealed(0, "health.hardware_fault=''"), &err),
                   "hardware_fault");

    json_t *plain = sample_edit(make_statement(0, ""), "predicate.health.calibration='slow'");
    assert_refused(open_both(sealed(1, ""), sample_seal(plain, 1), &err), "beside the payload");
}

TEST(a_rerun_names_the_salt_of_its_order)
{
    struct order order = make_order();
    const struct public_key key = sample_key(1).public_key;
    struct error err;

    order.records.count = 1;
    order.salt = order.nonce;

    const char *edits[] = {sample_text("fleet='%s'", order_salted(&order.salt, "").text),
                           "fleet=" OTHER, "fleet=null"};
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        const char *line = sealed(0, edits[i]);
        AUTO(result_free) struct result result = {0};

        if (i == 0)
            assert_done(result_open(line, strlen(line), &order, &key, &result, &err));
        else
            assert_refused(result_open(line, strlen(line), &order, &key, &result, &err),
                           "its fleet is not");
    }
}

TEST(the_signature_covers_all_that_a_verdict_rests_on)
{
    static const char *const edits[] = {
        "subject.0.digest.sha256='" HASH "'",
        "predicate.nonce='ffffffffffffffffffffffffffffffff'",
        "predicate.problem=" OTHER,
        "predicate.solution=" OTHER,
        "predicate.profile=" OTHER,
        "predicate.device=" OTHER,
        "predicate.slot.environment.spec.hardware.product='NVIDIA GB200'",
        "predicate.cases.0.trials.1.7=1001",
        "predicate.health.sm_mhz=[1499, 1500]",
    };
    struct error err;

    EACH (edit, ROWS(edits)) {
        const json_t *altered =
            sample_json(sample_seal(sample_edit(make_statement(0, ""), *edit), 1));
        json_t *envelope = sample_json(sealed(0, ""));

        json_object_set(envelope, "payload", json_doc_at(altered, "payload"));
        assert_refused(open_both(sealed(1, ""), sample_canonical(envelope), &err), "does not hold");
    }
}

TEST(a_rerun_that_is_incomplete_or_differs_from_its_order_is_refused)
{
    static const char *const rows[][2] = {
        {"attempt=8", "attempt or nonce"},
        {"nonce='ffffffffffffffffffffffffffffffff'", "attempt or nonce"},
        {"problem=" OTHER, "package or binding"},
        {"solution=" OTHER, "package or binding"},
        {"binding='vouched'", "package or binding"},
        {"cases=", "needs its samples"},
        {"cases.1=", "it has 1 cases, and the record has 2"},
        {"cases.0.index=2; cases.1.index=4", "case 2 in the place of case 4"},
        {"cases.0.trials.2=; cases.1.trials.2=", "needs at least 3"},
        {"cases.1.trials=[[1], [1], [1], [1]]", "4 trials where the first case has 3"},
        {"cases.1.trials.2.0=", "has 49 samples, and the profile takes 50"},
        {"cases.1.trials.2.7=0", "cases[1].trials[2][7]"},
        {"status='fine'", "predicate.status"},
        {"status='revoked'", "is not how a trial ends"},
        {"finished_at='2026-02-30T12:00:00Z'", "predicate.finished_at"},
        {"health.sm_mhz=[1500]", "predicate.health.sm_mhz"},
        {"slot.environment.spec.hardware=", "slot.environment.spec.hardware"},
    };
    struct error err;

    EACH (row, ROWS(rows))
        assert_refused(open_both(sealed(0, (*row)[0]), sealed(1, ""), &err), (*row)[1]);
}

TEST(a_rerun_has_at_most_nine_trials)
{
    json_t *statement = make_statement(1, "");
    json_t *trials =
        json_doc_at(json_array_get(json_doc_at(statement, "predicate.cases"), 0), "trials");
    struct error err;

    while (json_array_size(trials) < 9)
        json_array_append(trials, json_array_get(trials, 0));
    assert_done(open_both(sealed(0, ""), sample_seal(statement, 1), &err));
    json_array_append(trials, json_array_get(trials, 0));
    assert_refused(open_both(sealed(0, ""), sample_seal(statement, 1), &err), "more than 9 trials");
}

static const char *judge(const char *edits, const char *need_edits, double claimed_ns)
{
    const char *statement = sample_canonical(make_statement(0, edits));
    const struct profile profile = make_order().profile;
    const struct need need = sample_need(need_edits);
    const struct verdict_request request = {&profile, &need, digest_of("h", 1), digest_of("d", 1)};
    AUTO(rerun_free) struct rerun rerun = {0};
    struct error err;

    assert_done(rerun_decode(statement, strlen(statement), &rerun, &err));
    return verdict_names[verdict_judge(&rerun, &request, claimed_ns).verdict];
}

TEST(the_first_row_of_the_verdict_table_that_applies_wins)
{
    static const char *const rows[][2] = {
        {"", "match"},
        {"profile=" OTHER, "incomparable"},
        {"host=" OTHER, "incomparable"},
        {"device=" OTHER, "incomparable"},
        {"slot.clocks=", "incomparable"},
        {"slot.environment.spec.software.cudaToolkit='12.8'", "incomparable"},
        {"slot.mig=true; health.hardware_fault='ECC'; status='incorrect_shape'", "incomparable"},
        {"health.hardware_fault='ECC'", "unclean"},
        {"health.hardware_fault='ECC'; status='incorrect_numerical'", "unclean"},
        {"health.hardware_fault='ECC'; status='runtime_error'", "unclean"},
        {"status='incorrect_shape'", "incorrect"},
        {"status='incorrect_dtype'", "incorrect"},
        {"status='suspected_reward_hack'", "incorrect"},
        {"status='incorrect_numerical'; health.foreign_processes=1", "incorrect"},
        {"status='compile_error'", "failed"},
        {"status='runtime_error'", "failed"},
        {"status='invalid_reference'", "failed"},
        {"status='timeout'; health.thermal_throttling=true", "failed"},
        {"health.foreign_processes=1", "unclean"},
        {"health.calibration='too slow'", "unclean"},
        {"health.thermal_throttling=true", "unclean"},
        {"health.throttle_reasons=8", "unclean"},
        {"health.throttle_reasons=128", "unclean"},
        {"health.sm_mhz=[1450, 1550]", "match"},
        {"health.sm_mhz=[1449, 1500]", "unclean"},
        {"health.sm_mhz=[1500, 1551]", "unclean"},
        {"health.memory_mhz=[3000, 3996]", "unclean"},
        {"health={}", "unclean"},
        {"cases.0.trials.0=[1500]", "inconclusive"},
    };

    EACH (row, ROWS(rows))
        if (!text_equal(judge((*row)[0], "", 1000), (*row)[1]))
            fail_msg("%s is %s, not %s", (*row)[0], judge((*row)[0], "", 1000), (*row)[1]);
    assert_string_equal(judge("", "", 900), "slower");
    assert_string_equal(judge("", "", 1100), "faster");
    assert_string_equal(judge("health.foreign_processes=1", "", 900), "unclean");
}

TEST(an_unlocked_device_may_be_power_capped)
{
    assert_string_equal(judge("slot.clocks=; health.sm_mhz=[1100, 1965]; health.throttle_reasons=4",
                              "clocks=", 1000),
                        "match");
}

TEST(the_band_is_a_ratio_and_includes_its_edges)
{
    static const struct {
        double low_ns, high_ns;
        enum verdict verdict;
    } rows[] = {
        {800, 1250, VERDICT_MATCH},           {799.9, 1000, VERDICT_INCONCLUSIVE},
        {1000, 1250.1, VERDICT_INCONCLUSIVE}, {1250, 2000, VERDICT_INCONCLUSIVE},
        {1250.1, 2000, VERDICT_SLOWER},       {500, 800, VERDICT_INCONCLUSIVE},
        {500, 799.9, VERDICT_FASTER},         {500, 2000, VERDICT_INCONCLUSIVE},
        {NAN, NAN, VERDICT_INCONCLUSIVE},
    };

    EACH (row, ROWS(rows)) {
        const struct estimate estimate = {.low_ns = row->low_ns, .high_ns = row->high_ns};

        assert_int_equal(verdict_of_interval(&estimate, 1000, 0.25), row->verdict);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(a_result_has_each_record_once_in_any_order),
        RUN(a_result_needs_its_workers_signature_over_these_very_bytes),
        RUN(a_rerun_that_is_incomplete_or_differs_from_its_order_is_refused),
        RUN(free_text_is_signed_by_its_digest_and_travels_beside_the_payload),
        RUN(a_result_whose_messages_are_altered_missing_or_signed_as_text_is_refused),
        RUN(a_rerun_names_the_salt_of_its_order),
        RUN(the_signature_covers_all_that_a_verdict_rests_on),
        RUN(a_rerun_has_at_most_nine_trials),
        RUN(the_first_row_of_the_verdict_table_that_applies_wins),
        RUN(an_unlocked_device_may_be_power_capped),
        RUN(the_band_is_a_ratio_and_includes_its_edges),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
