/* Tables and help, as a terminal of a given width gets them. */
#include <string.h>

#include "common/cli/help.h"
#include "common/terminal/table.h"
#include "tests/unit/support/sample.h"

static const char *rendered(size_t columns, bool colours)
{
    AUTO(buffer_free) struct buffer text = {0};
    struct table table;

    table_start(&table, "ID|~NAME|>TIME|NOTE");
    table_cell(&table, "0123456789ab");
    table_cell(&table, "行列積-with-a-very-long-name-7168");
    table_cell(&table, "7.26 µs");
    table_cell(&table, "no worker is online");
    table_tone(&table, TONE_BAD);
    table_render(&table, &(struct terminal){columns, .colours = colours}, &text);
    return sample_text("%s", text.data);
}

TEST(characters_are_measured_in_columns)
{
    assert_int_equal(terminal_width("7 µs"), 4);
    assert_int_equal(terminal_width("行列"), 4);
    assert_int_equal(terminal_width("e\u0301\U0001F600"), 3);
}

TEST(a_table_is_whole_in_a_pipe_and_gives_way_by_steps_on_a_terminal)
{
    assert_string_equal(
        rendered(0, false),
        "ID            NAME                                  TIME  NOTE\n"
        "0123456789ab  行列積-with-a-very-long-name-7168  7.26 µs  no worker is online\n");
    assert_contains(rendered(70, false),
                    "  行列積-with-a…ng-name-7168  7.26 µs  no worker is online\n");
    assert_string_equal(rendered(49, false), "ID            NAME             TIME  NOTE\n"
                                             "0123456789ab  行列積…-7168  7.26 µs  no worker is\n"
                                             "                                     online\n");
    assert_contains(rendered(48, false), "0123456789ab  7.26 µs  no worker is online\n");
    assert_contains(rendered(30, false), "ID    0123456789ab\nNAME  行列積");
}

TEST(no_width_cuts_a_number_or_an_identifier_or_overflows)
{
    for (size_t columns = 18; columns < 90; columns++) {
        char *text = sample_text("%s", rendered(columns, false));

        assert_contains(text, "0123456789ab");
        assert_contains(text, "7.26 µs");
        while (text)
            assert_in_range(terminal_width(strsep(&text, "\n")), 0, columns);
    }
}

TEST(colour_takes_no_room)
{
    assert_contains(rendered(77, true), "name-7168  7.26 µs  \033[31mno worker is online\033[0m\n");
}

TEST(help_lists_a_command_that_no_section_names)
{
    const struct command *commands[] = {&(struct command){"apart", .summary = "A"},
                                        &(struct command){"item add", .summary = "B"},
                                        &(struct command){"it", .summary = "C"}, NULL};
    const struct command_section sections[] = {{"Day", {"it", "item"}}, {"Gone", {"x"}}, {0}};
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    help_print_list(out, "p", "Tests", commands, sections, NULL);
    assert_int_equal(fclose(out), 0);
    assert_contains(text, "Day:\n  it                C\n  item add          B\n\n"
                          "Other commands:\n  apart             A\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(characters_are_measured_in_columns),
        RUN(a_table_is_whole_in_a_pipe_and_gives_way_by_steps_on_a_terminal),
        RUN(no_width_cuts_a_number_or_an_identifier_or_overflows),
        RUN(colour_takes_no_room),
        RUN(help_lists_a_command_that_no_section_names),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
