/* command_main(): finds the command that a command line names, parses its options, and runs it. */
#include <stdio.h>
#include <string.h>

#include "common/cli/command.h"
#include "common/cli/completion.h"
#include "common/cli/help.h"
#include "common/cli/manual.h"
#include "common/cli/release.h"
#include "common/textfile/suggest.h"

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

    int taken;
    const struct command *named = command_find(commands, words, &taken);
    if (named)
        return run(program, named, wants_help ? (char *[]){"--help", NULL} : words + taken);
    for (const struct command *const *command = commands; *command; command++)
        if (words[0] && command_is_in_group(*command, words[0]))
            group = words[0];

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
