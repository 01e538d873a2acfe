#include <string.h>

#include "tests/unit/support/sample.h"

static json_t *timed_out(void)
{
    struct order_record record = {.record = digest_of("r", 1), .binding = BINDING_DIGEST};
    size_t first_case = 0;

    record.cases = (struct case_list){&first_case, 1};

    const struct order order = {.attempt = 7,
                                .nonce = {"0123456789abcdef0123456789abcdef"},
                                .problem = digest_of("p", 1),
                                .solution = digest_of("s", 1),
                                .profile = sample_profile("sol-execbench-v1.1"),
                                .records = {&record, 1}};
    return sample_edit(sample_statement(&order, 0, digest_of("h", 1), digest_of("d", 1), 1000),
                       "predicate.status='timeout'; predicate.detail='on node7'; predicate.cases=");
}

static json_t *conceal(json_t *statement)
{
    return sample_take(messages_conceal(json_doc_at(statement, "predicate")));
}

static const char *seal(const char *payload, json_t *messages)
{
    const struct signing_key key = sample_key(1);
    AUTO(buffer_free) struct buffer envelope = {0};

    envelope_seal(payload, strlen(payload), messages, &key, &envelope);
    return sample_text("%s", envelope.data);
}

static int open_rerun(const char *envelope, struct rerun *rerun, struct error *err)
{
    const struct public_key key = sample_key(1).public_key;

    return rerun_open(envelope, strlen(envelope), &key, rerun, err);
}

TEST(a_payload_with_messages_comes_out_as_it_was_signed)
{
    json_t *statement = timed_out();
    json_t *given = conceal(statement);
    const char *payload = sample_text("{ \"n\": 1.50,\n%s", sample_canonical(statement) + 1);
    const char *envelope = seal(payload, given);
    const struct public_key key = sample_key(1).public_key;
    AUTO(payload_free) struct payload opened = {0};
    AUTO(rerun_free) struct rerun rerun = {0};
    struct error err;

    assert_done(envelope_open(envelope, strlen(envelope), &key, &opened, &err));
    assert_string_equal(opened.statement, payload);
    assert_true(json_equal(opened.messages, given));
    assert_done(open_rerun(envelope, &rerun, &err));
    assert_string_equal(rerun.outcome.detail, "on node7");
    assert_false(rerun.lacks_messages);
    assert_null(json_doc_at(rerun.statement, MESSAGES_KEY));
}

/* An export could not leave them out. */
TEST(messages_inside_the_payload_do_not_stand_for_those_beside_it)
{
    json_t *statement = timed_out();
    AUTO(rerun_free) struct rerun rerun = {0};
    struct error err;

    json_object_set(statement, MESSAGES_KEY, conceal(statement));
    assert_done(open_rerun(seal(sample_canonical(statement), NULL), &rerun, &err));
    assert_true(rerun.lacks_messages);
}

TEST(sealing_keeps_free_text_out_of_what_is_signed)
{
    json_t *statement = timed_out();
    json_t *messages = conceal(statement);
    const struct signing_key key = sample_key(1);
    AUTO(rerun_free) struct rerun rerun = {0};
    AUTO(rerun_free) struct rerun again = {0};
    AUTO(buffer_free) struct buffer envelope = {0};
    struct error err;

    assert_done(open_rerun(seal(sample_canonical(statement), messages), &rerun, &err));
    rerun_seal(&rerun, &key, &envelope);
    assert_done(open_rerun(envelope.data, &again, &err));
    assert_string_equal(again.outcome.detail, "on node7");
    assert_null(strstr(sample_canonical(again.statement), "on node7"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(a_payload_with_messages_comes_out_as_it_was_signed),
        RUN(messages_inside_the_payload_do_not_stand_for_those_beside_it),
        RUN(sealing_keeps_free_text_out_of_what_is_signed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
