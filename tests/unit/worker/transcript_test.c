#include "worker/sandbox/transcript.h"

#include <string.h>

#include "proto/message.h"
#include "tests/unit/support/sample.h"

static void add(struct transcript *transcript, const char *text)
{
    transcript_add(transcript, text, strlen(text));
}

TEST(a_log_within_the_limit_is_kept_whole)
{
    AUTO(transcript_free) struct transcript log = {0};
    const char *text = sample_repeat("123456789\n", 100000);

    add(&log, text);
    transcript_close(&log);
    assert_true(text_equal(log.kept.data, text));
}

TEST(a_long_log_keeps_its_head_and_tail_and_counts_the_rest)
{
    AUTO(transcript_free) struct transcript log = {0};
    const char *block = sample_repeat("x", 1000);

    add(&log, "first\n");
    for (int i = 0; i < 5000; i++) {
        add(&log, block);
        assert_true(log.kept.size + log.tail.size < (size_t)2 * LOG_BYTES_MAX);
    }
    add(&log, "last\n");

    const char *sent = sample_text("%s", log.kept.data);
    transcript_close(&log);
    assert_in_range(log.kept.size, LOG_BYTES_MAX - 64, LOG_BYTES_MAX);
    assert_true(text_starts_with(sent, "first\n"));
    assert_true(text_starts_with(log.kept.data, sent));
    assert_true(text_ends_with(log.kept.data, "xlast\n"));
    assert_non_null(strstr(log.kept.data, "\n[3,951,499 bytes left out]\n"));
}

TEST(one_byte_past_the_limit_is_cut)
{
    AUTO(transcript_free) struct transcript log = {0};

    add(&log, sample_repeat("x", LOG_BYTES_MAX + 1));
    transcript_close(&log);
    assert_true(log.kept.size <= LOG_BYTES_MAX);
}

TEST(the_last_lines_are_whole_and_clean)
{
    AUTO(transcript_free) struct transcript log = {0};

    assert_string_equal(arena_take(sample_arena(), transcript_last(&log, 10)), "");
    add(&log, sample_repeat("x", LOG_BYTES_MAX / 2 - 3));
    add(&log, "\none\n\x1b\xff\n");
    assert_string_equal(arena_take(sample_arena(), transcript_last(&log, 12)), "one\n??");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(a_log_within_the_limit_is_kept_whole),
        RUN(a_long_log_keeps_its_head_and_tail_and_counts_the_rest),
        RUN(one_byte_past_the_limit_is_cut),
        RUN(the_last_lines_are_whole_and_clean),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
