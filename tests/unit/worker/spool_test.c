#include "worker/storage/spool.h"

#include <string.h>

#include "common/base/file.h"
#include "tests/unit/support/sample.h"

static void destroy(void *spool)
{
    spool_destroy(spool);
}

static struct spool *open_spool(void)
{
    struct error err;
    struct spool *spool = spool_open(sample_path("spool"), &err);

    assert_done(MADE(spool));
    return arena_take_with(sample_arena(), spool, destroy);
}

static int add(struct spool *spool, int64_t attempt, const char *text, struct error *err)
{
    AUTO(buffer_free) struct buffer result = {0};

    buffer_puts(&result, text);
    return spool_add(spool, attempt, &result, err) < 0 ? -1 : spool_save(spool, err);
}

TEST(results_survive_a_restart_until_they_are_answered)
{
    AUTO(buffer_free) struct buffer result = {0};
    struct spool *spool = open_spool();
    struct error err;

    assert_done(add(spool, 9, "nine\n", &err));
    assert_done(add(spool, 10, "ten\n", &err));
    assert_done(add(spool, 11, "eleven\n", &err));
    assert_done(spool_remove(spool, 11, &err));
    assert_false(spool_has(spool, 11));

    spool = open_spool();
    assert_int_equal(spool_count(spool), 2);
    assert_int_equal(spool_attempt(spool, 0), 9);
    assert_int_equal(spool_attempt(spool, 1), 10);
    assert_done(spool_read(spool, 10, &result, &err));
    assert_string_equal(result.data, "ten\n");
}

TEST(a_refused_result_is_kept_and_waits_no_more)
{
    struct spool *spool = open_spool();
    struct error err;

    assert_done(add(spool, 7, "seven\n", &err));
    assert_done(spool_set_aside(spool, 7, &err));
    assert_int_equal(spool_count(spool), 0);
    assert_int_equal(spool_count(open_spool()), 0);
    assert_true(file_exists(sample_path("spool/refused/7.jsonl")));
}

TEST(a_torn_write_is_removed_and_other_files_are_left_alone)
{
    const char *draft = sample_write("spool/.draft-0123", "half a resu");
    const char *other = sample_write("spool/7.jsonl.bak", "seven\n");

    sample_write("spool/007.jsonl", "seven\n");
    sample_write("spool/0.jsonl", "zero\n");
    assert_int_equal(spool_count(open_spool()), 0);
    assert_false(file_exists(draft));
    assert_true(file_exists(other));
}

TEST(a_result_is_never_replaced)
{
    struct spool *spool = open_spool();
    struct error err;

    assert_done(add(spool, 7, "first\n", &err));
    assert_refused(add(spool, 7, "second\n", &err), "is there already");
    assert_int_equal(spool_count(spool), 1);
}

TEST(a_result_past_the_limit_is_refused)
{
    struct spool *spool = open_spool();
    struct error err;

    assert_refused(add(spool, 7, sample_repeat(sample_repeat("x", 4097), 4096), &err), "16 MiB");
    assert_int_equal(spool_count(spool), 0);
}

TEST(a_result_that_cannot_be_written_waits_in_memory_until_it_can)
{
    AUTO(buffer_free) struct buffer result = {0};
    struct spool *spool = open_spool();
    struct error err;

    sample_write("spool/8.jsonl/in-the-way", "");
    assert_refused(add(spool, 8, "eight\n", &err), "cannot write");
    assert_false(spool_is_durable(spool));
    assert_done(spool_read(spool, 8, &result, &err));
    assert_string_equal(result.data, "eight\n");

    file_remove_tree(sample_path("spool/8.jsonl"));
    assert_done(spool_save(spool, &err));
    assert_true(spool_is_durable(spool));
    assert_true(spool_has(open_spool(), 8));
}

TEST(a_file_that_was_cut_short_is_not_taken_for_a_result)
{
    AUTO(buffer_free) struct buffer result = {0};
    struct error err;

    sample_write("spool/7.jsonl", "one line\nhalf a li");
    assert_refused(spool_read(open_spool(), 7, &result, &err), "cut short");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(results_survive_a_restart_until_they_are_answered),
        RUN(a_refused_result_is_kept_and_waits_no_more),
        RUN(a_torn_write_is_removed_and_other_files_are_left_alone),
        RUN(a_result_is_never_replaced),
        RUN(a_result_past_the_limit_is_refused),
        RUN(a_result_that_cannot_be_written_waits_in_memory_until_it_can),
        RUN(a_file_that_was_cut_short_is_not_taken_for_a_result),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
