/* Text, settings files, command lines and child processes. */
#include <string.h>

#include "common/base/file.h"
#include "common/base/process.h"
#include "common/cli/command.h"
#include "common/terminal/meter.h"
#include "common/textfile/config.h"
#include "common/textfile/lines.h"
#include "common/textfile/suggest.h"
#include "tests/unit/support/sample.h"

TEST(text_is_cut_between_characters_and_cleaned_for_a_terminal)
{
    static const char dirty[] = "é\n\t\x1b\0\x7f|\xc2\x9b|\xc0\xaf|\xed\xa0\x80|\U0001F600\xe2\x82";
    AUTO_FREE char *clean = text_clean(dirty, sizeof(dirty) - 1, "\n");
    char cut[4];

    assert_string_equal(clean, "é\n????|??|??|???|\U0001F600??");
    TEXT_COPY(cut, "a€");
    assert_string_equal(cut, "a");
    TEXT_COPY(cut, "€a");
    assert_string_equal(cut, "€");
}

TEST(numbers_and_spans_are_read_whole_or_not_at_all)
{
    static const char *const neither[] = {
        "",  "-",  " 1",  "1 ",   "+1",   "0x1", "1.0",         "9223372036854775808",
        "h", "0s", "-1s", "1e3s", "1h30", "1w",  "99999999999d"};
    int64_t value = 0;

    EACH (text, ROWS(neither))
        if (text_to_integer(*text, &value) || text_to_span_ms(*text, &value))
            fail_msg("\"%s\" was accepted", *text);
    assert_true(text_to_integer("-12", &value) && value == -12);
    assert_true(text_to_span_ms("1h30m", &value) && value == 5400000);
    assert_true(text_to_span_ms("1.5s20ms", &value) && value == 1520);
}

TEST(quantities_are_written_for_people)
{
    assert_string_equal(text_latency(7256).text, "7.26 µs");
    assert_string_equal(text_latency(999600).text, "1.00 ms");
    assert_string_equal(text_span(11400000).text, "3 h 10 min");
    assert_string_equal(text_count(-123456).text, "-123,456");
}

TEST(a_file_is_replaced_whole_and_read_up_to_a_limit)
{
    const char *path = sample_write("a/b/file", "the old text");
    AUTO(buffer_free) struct buffer text = {0};
    struct error err;

    assert_refused(file_read(sample_path("gone"), 3, &text, &err), "gone");
    assert_int_equal(err.code, ERROR_NOT_FOUND);
    assert_done(file_replace(path, "new", 3, 0600, &err));
    assert_done(file_read(path, 3, &text, &err));
    assert_string_equal(text.data, "new");
    assert_refused(file_read(path, 2, &text, &err), "larger than the limit of 2 bytes");
}

/* The values, or why the file was refused. */
static const char *configure(const char *text)
{
    AUTO(strings_free) struct strings name = {0};
    AUTO(strings_free) struct strings listen = {0};
    const struct config_setting settings[] = {
        {"name", &name, .required = true}, {"listen", &listen, .repeats = true}, {0}};
    struct error err;

    if (config_read(sample_write("conf", text), settings, &err) < 0)
        return sample_text("%s", err.text);
    return sample_text("%s on %zu", name.items[0], listen.count);
}

TEST(a_settings_file_is_refused_with_its_line)
{
    const char *filler = sample_repeat("x", 100000);

    assert_string_equal(configure("; c\nname = a#b:c\r\n  listen = 1\n\nlisten=2"), "a#b:c on 2");
    assert_string_equal(configure(sample_text("#%s\nname = a", filler)), "a on 0");
    assert_contains(configure(sample_text("\nname = %s", filler)), "line 2: longer than the limit");
    assert_contains(configure("name = a\nnmae = b"),
                    "conf: line 2: unknown setting nmae; did you mean name?");
    assert_contains(configure("name = a\nname = b"), "line 2: name is set twice");
    assert_contains(configure("name ="), "line 1: name has no value");
    assert_contains(configure("name = a\n\nlisten"), "line 3: expected name = value");
    assert_contains(configure("[main]\nname = a"), "no sections");
    assert_contains(configure(""), "name is missing");
}

TEST(a_setting_may_have_quotes_a_comment_and_a_long_value)
{
    const char *longest = sample_repeat("x", 4096);

    assert_string_equal(configure("name = a b # why\rlisten: 1 ;why"), "a b on 1");
    assert_string_equal(configure("\uFEFFname\u00A0=\u00A0a\u00A0b\u00A0"), "a\u00A0b on 0");
    assert_string_equal(configure("name = \" a # b\" # why"), " a # b on 0");
    assert_string_equal(configure("name = 'a\"'"), "a\" on 0");
    assert_string_equal(configure("name = #z85=:#"), "#z85=:# on 0");
    assert_contains(configure(sample_text("name = %s", longest)), "x on 0");
    assert_contains(configure(sample_text("name = x%s", longest)), "limit of 4096 bytes");
    assert_contains(configure("name = # none"), "name has no value");
    assert_contains(configure("name = \"a"), "lacks its closing quote");
    assert_contains(configure("name = 'a' b"), "more after its closing quote");
    assert_contains(configure("name = “a”"), "curly quotes");
}

/* The lines with | after each, or why the file was refused. */
static const char *read_lines(const char *data, size_t size)
{
    AUTO(strings_free) struct strings lines = {0};
    const char *joined = "";
    struct error err;

    if (lines_read(sample_write_bytes("list", data, size), 100, &lines, &err) < 0)
        return sample_text("%s", err.text);
    EACH (line, lines)
        joined = sample_text("%s%s|", joined, *line);
    return joined;
}

#define LINES(bytes) read_lines(bytes, sizeof(bytes) - 1)

TEST(a_text_file_gives_the_same_lines_in_every_encoding)
{
    assert_string_equal(LINES("\uFEFF x\r\n\r\u00A0µ\t\n"), "x||µ|");
    assert_string_equal(LINES("\xFF\xFEx\0\r\0\n\0\xB5\0\x3D\xD8\x00\xDE"), "x|µ\U0001F600|");
    assert_string_equal(LINES("\xFE\xFF\0x\0\r\0\n\x20\x26"), "x|…|");
    assert_contains(LINES("x\0\n\0y\0"), "UTF-16 without a byte order mark");
    assert_contains(LINES("\0x\0\n\0y"), "UTF-16 without a byte order mark");
    assert_contains(LINES("\xB5\n\0"), "line 2: it holds NUL bytes");
    assert_contains(LINES("x\n7 \xB5s\n"), "list: line 2: the byte 0xB5 is not UTF-8");
    assert_contains(LINES("x\n\xE2\x80"), "line 2: it is cut off in a character");
    assert_contains(LINES("\xFF\xFEx\0y"), "cut off in the middle of a character");
    assert_contains(LINES("\xFF\xFEx\0\x3D\xD8"), "cut off in the middle of a character");
    assert_contains(LINES("\xFF\xFE\x3D\xD8x\0"), "half of a surrogate pair");
    assert_contains(LINES("\xFF\xFE\x00\xDEx\0"), "half of a surrogate pair");
    assert_contains(LINES("\xFF\xFE\0\0x\0\0\0"), "UTF-32");
}

TEST(only_a_near_name_is_suggested)
{
    char *known[] = {"plan", "pause", "status", "NVIDIA B200", "coordinator_key", NULL};
    const struct strings names = {known, COUNT_OF(known) - 1};

    assert_string_equal(suggest("staus", &names).text, "; did you mean status?");
    assert_string_equal(suggest_nearest("paln", &names), "plan");
    assert_string_equal(suggest_nearest("b200", &names), "NVIDIA B200");
    assert_string_equal(suggest_nearest("Coordinator-Key", &names), "coordinator_key");
    assert_string_equal(suggest("export", &names).text, "");
    assert_null(suggest_nearest("", &names));
    assert_null(suggest_nearest(sample_repeat("plan", 100), &names));
}

static const char *progress(int64_t done, int64_t total, int64_t elapsed_ms)
{
    AUTO(buffer_free) struct buffer line = {0};

    meter_describe(done, total, elapsed_ms, 3600, &line);
    return sample_text("%s", line.data);
}

TEST(progress_has_a_finish_time_once_the_pace_is_known)
{
    setenv("TZ", "UTC", 1);
    tzset();
    assert_string_equal(progress(1, 4, 30000), "25%, 1 min 30 s left, done at 01:01:30");
    assert_string_equal(progress(1, 25, 3600000),
                        "4%, 24 h 0 min left, done at 01:00 on 1970-01-02");
    assert_string_equal(progress(1, 4, 10), "25%");
    assert_string_equal(progress(0, 4, 30000), "0%");
    assert_string_equal(progress(7, 0, 2000), "2.0 s so far");
}

/* Its exit status is the value of --status, plus 10 for each --tag. */
static int run_add(const struct arguments *arguments, struct error *err)
{
    AUTO(strings_free) struct strings tags = {0};
    int64_t status = 0;

    argument_list(arguments, "tag", &tags);
    if (argument_integer(arguments, "status", -1, 9, &status, err) < 0)
        return -1;
    return status < 0 ? FAIL(err, "as asked") : (int)status + 10 * (int)tags.count;
}

TEST(a_command_line_runs_or_ends_with_the_status_for_wrong_usage)
{
    static const struct {
        const char *line;
        int status;
    } rows[] = {
        {"p item add x --status 5", 5},
        {"p item add --status=5 - --json", 5},
        {"p item add --tag a x --tag=b", 20},
        {"p item add -- --status=5", EXIT_DONE},
        {"p item add --help", EXIT_DONE},
        {"p item --help", EXIT_DONE},
        {"p item add x --status -1", EXIT_FAILED},
        {"p", EXIT_USAGE},
        {"p item", EXIT_USAGE},
        {"p item add", EXIT_USAGE},
        {"p item add x y", EXIT_USAGE},
        {"p item add x --stat 5", EXIT_USAGE},
        {"p item add x --status 10", EXIT_USAGE},
        {"p item add x --tag --json", EXIT_USAGE},
        {"p item add x --json=1", EXIT_USAGE},
        {"p item add x --json --json", EXIT_USAGE},
    };
    const struct command add = {
        "item add",
        "NAME",
        1,
        1,
        "Adds",
        NULL,
        {OPTIONS({"status", "N", "ends so"}, {"tag", "T", "adds 10", true}), command_json_option},
        run_add};

    EACH (row, ROWS(rows)) {
        char *words[8] = {0};
        int count = 0;

        for (char *rest = sample_text("%s", row->line); rest;)
            words[count++] = strsep(&rest, " ");
        if (command_main("p", "Tests", (const struct command *[]){&add, NULL}, count, words) !=
            row->status)
            fail_msg("%s did not end with %d", row->line, row->status);
    }
}

/* What the script printed, or why it failed. */
static const char *run_script(const char *script, int64_t timeout_ms)
{
    const char *const argv[] = {"sh", "-c", script, NULL};
    const struct process_spec spec = {argv, .folder = sample_path("")};
    AUTO(buffer_free) struct buffer output = {0};
    struct error err;

    return sample_text(
        "%s", process_run(&spec, timeout_ms, &output, &err) < 0 ? err.text : buffer_text(&output));
}

TEST(a_child_gives_its_output_or_the_reason_why_it_failed)
{
    const char *const absent[] = {sample_path("absent"), NULL};
    struct error err;

    sample_write("here", "a");
    assert_string_equal(run_script("cat - here; echo b >&2", 30000), "ab\n");
    assert_int_equal(strlen(run_script("yes | head -c 300000", 30000)), 300000);
    assert_string_equal(run_script("echo no; exit 3", 30000), "sh exited with status 3: no\n");
    assert_contains(run_script("kill -9 $$", 30000), "sh was killed");
    assert_contains(run_script("sleep 600", 50), "did not end within");
    assert_refused(process_start(&(struct process_spec){absent}, &err), "cannot find the program");
}

TEST(a_child_has_ended_even_if_its_own_child_holds_the_output)
{
    assert_string_equal(run_script("sleep 600 & echo left", 10000), "left\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(text_is_cut_between_characters_and_cleaned_for_a_terminal),
        RUN(numbers_and_spans_are_read_whole_or_not_at_all),
        RUN(quantities_are_written_for_people),
        RUN(a_file_is_replaced_whole_and_read_up_to_a_limit),
        RUN(a_settings_file_is_refused_with_its_line),
        RUN(a_setting_may_have_quotes_a_comment_and_a_long_value),
        RUN(a_text_file_gives_the_same_lines_in_every_encoding),
        RUN(only_a_near_name_is_suggested),
        RUN(progress_has_a_finish_time_once_the_pace_is_known),
        RUN(a_command_line_runs_or_ends_with_the_status_for_wrong_usage),
        RUN(a_child_gives_its_output_or_the_reason_why_it_failed),
        RUN(a_child_has_ended_even_if_its_own_child_holds_the_output),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
