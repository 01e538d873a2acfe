#include "worker/runner/exhibits.h"

#include "common/base/file.h"
#include "tests/unit/support/sample.h"

/* Offers an exhibit from each of three trials, and returns the number of the one that is kept. */
static int draw(const char *folder, const double values_ns[3])
{
    AUTO(exhibits_free) struct exhibits exhibits = {0};
    AUTO(buffer_free) struct buffer kept = {0};
    AUTO(buffer_free) struct buffer digest = {0};
    const char *outbox = sample_text("%s/outbox", folder);
    struct error err;

    for (char trial = 0; trial < 3; trial++) {
        const struct trial_event event = {.case_index = 4, .exhibit = digest_of(&trial, 1)};

        assert_int_equal(file_write(sample_text("%s/4", outbox), &trial, 1, &err), 0);
        assert_int_equal(
            exhibits_offer(&exhibits, &event, values_ns[(int)trial], outbox, folder, &err), 0);
        assert_false(file_exists(sample_text("%s/4", outbox)));
    }
    assert_int_equal(file_read(sample_text("%s/4", folder), 1, &kept, &err), 0);
    assert_int_equal(file_read(sample_text("%s/4.digest", folder), 100, &digest, &err), 0);
    assert_string_equal(digest.data, digest_of(kept.data, 1).text);
    return kept.data[0];
}

TEST(any_of_like_trials_may_be_drawn_and_one_that_gains_always_is)
{
    const char *folder = sample_path("exhibits");
    int drawn[3] = {0};

    for (int i = 0; i < 100; i++) {
        drawn[draw(folder, (double[]){100, 100, 100})]++;
        assert_int_equal(draw(folder, (double[]){100, 97, 100}), 1);
    }
    assert_true(drawn[0] > 0 && drawn[1] > 0 && drawn[2] > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(any_of_like_trials_may_be_drawn_and_one_that_gains_always_is),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
