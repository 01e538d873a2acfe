#include "common/cli/command.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/cli/completion.h"
#include "common/cli/help.h"
#include "common/cli/manual.h"
#include "common/cli/release.h"
#include "common/terminal/terminal.h"
#include "common/textfile/suggest.h"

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

static struct suggestion suggest_option(const struct command *command, const char *written)
{
    AUTO(strings_free) struct strings names = {0};
    struct suggestion suggestion = {""};

    strings_add(&names, "help");
    for (size_t group = 0; group < COUNT_OF(command->options); group++)
        for (const struct option *option = command->options[group]; option && option->name;
             option++)
            strings_add(&names, option->name);

    const char *nearest = suggest_nearest(written + strspn(written, "-"), &names);
    if (nearest)
        TEXT_FORMAT(suggestion.text, "; did you mean --%s?", nearest);
    return suggestion;
}

/* Returns how many words the option took. */
static int parse_option(const struct command *command, char **words, struct arguments *arguments,
                        struct error *err)
{
    const char *equals = strchr(words[0], '=');
    AUTO_FREE char *written = xmemdup(words[0], strcspn(words[0], "="));
    const struct option *option =
        written[1] == '-' ? command_find_option(command, written + 2) : NULL;

    if (!option)
        return FAIL_AS(err, ERROR_USAGE, "unknown option %s%s", written,
                       suggest_option(command, written).text);
    if (!option->repeats && strings_has(&arguments->names, option->name))
        return FAIL_AS(err, ERROR_USAGE, "%s is given twice", written);
    if (!option->value && equals)
        return FAIL_AS(err, ERROR_USAGE, "%s takes no value", written);
    if (option->value && !equals && (!words[1] || text_starts_with(words[1], "--")))
        return FAIL_AS(err, ERROR_USAGE, "%s needs a value: %s", written, option->value);
    strings_add(&arguments->names, option->name);
    strings_add(&arguments->values, !option->value ? "" : equals ? equals + 1 : words[1]);
    return option->value && !equals ? 2 : 1;
}

static bool is_help(const char *word)
{
    return text_equal(word, "--help") || text_equal(word, "-h");
}

static int parse_and_run(const char *program, const struct command *command, char **words,
                         struct arguments *arguments, struct error *err)
{
    for (bool options_ended = false; *words;) {
        int taken = 1;

        if (options_ended || (*words)[0] != '-' || text_equal(*words, "-")) {
            strings_add(&arguments->operands, *words);
        } else if (text_equal(*words, "--")) {
            options_ended = true;
        } else if (is_help(*words)) {
            help_print_command(program, command);
            return EXIT_DONE;
        } else if ((taken = parse_option(command, words, arguments, err)) < 0) {
            return -1;
        }
        words += taken;
    }
    const int count = (int)arguments->operands.count;
    if (count < command->operands_min)
        return FAIL_AS(err, ERROR_USAGE, "missing %s", command->operands);
    if (command->operands_max >= 0 && count > command->operands_max)
        return FAIL_AS(err, ERROR_USAGE, "unexpected argument %s",
                       arguments->operands.items[command->operands_max]);
    return command->run(arguments, err);
}

static int run(const char *program, const struct command *command, char **words)
{
    struct arguments arguments = {0};
    struct error err = {0};
    int status = parse_and_run(program, command, words, &arguments, &err);

    if (status >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
        status = FAIL_ERRNO(&err, "cannot write to standard output");
    strings_free(&arguments.operands);
    strings_free(&arguments.names);
    strings_free(&arguments.values);
    if (status >= 0)
        return status;
    command_report(&err);
    if (err.code != ERROR_USAGE)
        return EXIT_FAILED;
    fprintf(stderr, "See `%s%s%s --help`.\n", program, *command->name ? " " : "", command->name);
    return EXIT_USAGE;
}

int command_words_naming(const struct command *command, char **words)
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

/* Compares the word with the commands of its group, or else with the first words of all and then
 * with their whole names, so that `approve` finds `workers approve`. */
static void report_unknown(const char *program, const struct command *const *commands,
                           const char *group, const char *word)
{
    AUTO(strings_free) struct strings names = {0};

    for (; *commands; commands++) {
        const char *name = (*commands)->name;

        if (!group) {
            strings_add_take(&names, xmemdup(name, strcspn(name, " ")));
            strings_add(&names, name);
        } else if (command_is_in_group(*commands, group)) {
            strings_add(&names, name + strlen(group) + 1);
        }
    }
    AUTO_FREE char *clean = text_clean(word, strlen(word), "");
    fprintf(stderr, "%s: unknown command %s%s\nSee `%s%s%s --help`.\n", program, clean,
            suggest(word, &names).text, program, group ? " " : "", group ? group : "");
}

int command_main_in_sections(const char *program, const char *summary,
                             const struct command *const *commands,
                             const struct command_section *sections, int argc, char **argv)
{
    const bool wants_help = argc > 1 && text_equal(argv[1], "help");
    char **words = argv + (argc > 0) + wants_help;
    const char *group = NULL;

    if (release_is_known() && text_equal(words[0], "--version"))
        return run(program, &release_command, words + 1);
    if (text_equal(words[0], "--manual")) {
        manual_print(program, commands, sections);
        return EXIT_DONE;
    }
    if (text_equal(words[0], "--complete")) {
        completion_print(commands, words + 1);
        return EXIT_DONE;
    }
    for (const struct command *const *command = commands; *command; command++) {
        const int taken = command_words_naming(*command, words);

        if (taken >= 0)
            return run(program, *command, wants_help ? (char *[]){"--help", NULL} : words + taken);
        if (words[0] && command_is_in_group(*command, words[0]))
            group = words[0];
    }
    const char *word = words[group ? 1 : 0];
    const bool asked = word ? is_help(word) || text_equal(word, "help") : wants_help;
    if (word && !asked)
        report_unknown(program, commands, group, word);
    else
        help_print_list(asked ? stdout : stderr, program, summary, commands, sections, group);
    return asked ? EXIT_DONE : EXIT_USAGE;
}

int command_main(const char *program, const char *summary, const struct command *const *commands,
                 int argc, char **argv)
{
    return command_main_in_sections(program, summary, commands, NULL, argc, argv);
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
