#include "common/cli/command.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/terminal/terminal.h"

const struct option command_json_option[] = {{"json", NULL, "print one JSON value"}, {0}};

void command_report(const struct error *err)
{
    AUTO_FREE char *clean = text_clean(err->text, strlen(err->text), "\n\t");

    (void)fflush(stdout);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, clean);
}

void command_print(const char *format, ...)
{
    AUTO_FREE char *text = NULL;
    va_list arguments;

    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        abort();
    AUTO_FREE char *clean = text_clean(text, (size_t)length, "\n\t");
    fputs(clean, stdout);
}

void command_say(const char *lead, const char *format, ...)
{
    AUTO(buffer_free) struct buffer lines = {0};
    AUTO_FREE char *text = NULL;
    const struct terminal terminal = terminal_of(STDOUT_FILENO);
    va_list arguments;

    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        abort();
    va_end(arguments);
    terminal_paragraph(&terminal, lead, text, &lines);
    fputs(lines.data, stdout);
}

bool command_is_in_group(const struct command *command, const char *group)
{
    return text_starts_with(command->name, group) && command->name[strlen(group)] == ' ';
}

const struct option *command_find_option(const struct command *command, const char *name)
{
    for (size_t group = 0; group < COUNT_OF(command->options); group++)
        for (const struct option *option = command->options[group]; option && option->name;
             option++)
            if (text_equal(option->name, name))
                return option;
    return NULL;
}

static int words_naming(const struct command *command, char **words)
{
    if (!*command->name)
        return 0;
    if (words[0] && text_equal(command->name, words[0]))
        return 1;
    if (words[0] && command_is_in_group(command, words[0]) &&
        text_equal(command->name + strlen(words[0]) + 1, words[1]))
        return 2;
    return -1;
}

const struct command *command_find(const struct command *const *commands, char **words, int *taken)
{
    const struct command *named = NULL;

    *taken = -1;
    for (; *commands; commands++) {
        if (words_naming(*commands, words) > *taken) {
            *taken = words_naming(*commands, words);
            named = *commands;
        }
    }
    return named;
}

const char *argument_text(const struct arguments *arguments, const char *name)
{
    for (size_t i = 0; i < arguments->names.count; i++)
        if (text_equal(arguments->names.items[i], name))
            return arguments->values.items[i];
    return NULL;
}

bool argument_flag(const struct arguments *arguments, const char *name)
{
    return argument_text(arguments, name) != NULL;
}

void argument_list(const struct arguments *arguments, const char *name, struct strings *values)
{
    for (size_t i = 0; i < arguments->names.count; i++)
        if (text_equal(arguments->names.items[i], name))
            strings_add(values, arguments->values.items[i]);
}

int argument_integer(const struct arguments *arguments, const char *name, int64_t min, int64_t max,
                     int64_t *value, struct error *err)
{
    const char *text = argument_text(arguments, name);

    if (text && (!text_to_integer(text, value) || *value < min || *value > max))
        return FAIL_AS(err, ERROR_USAGE,
                       "--%s takes an integer from %" PRId64 " to %" PRId64 ", not \"%s\"", name,
                       min, max, text);
    return 0;
}

int argument_span_ms(const struct arguments *arguments, const char *name, int64_t *value,
                     struct error *err)
{
    const char *text = argument_text(arguments, name);

    if (text && !text_to_span_ms(text, value))
        return FAIL_AS(err, ERROR_USAGE, "--%s takes a time such as 90s, 45m or 10h, not \"%s\"",
                       name, text);
    return 0;
}

int argument_choice(const struct arguments *arguments, const char *name, const char *const *choices,
                    int *value, struct error *err)
{
    const char *text = argument_text(arguments, name);
    AUTO(buffer_free) struct buffer list = {0};

    if (!text)
        return 0;
    *value = text_index(choices, text);
    if (*value >= 0)
        return 0;
    for (size_t i = 0; choices[i]; i++)
        buffer_join(&list, choices[i + 1] ? ", " : " or ", choices[i]);
    return FAIL_AS(err, ERROR_USAGE, "--%s takes %s, not \"%s\"", name, list.data, text);
}
