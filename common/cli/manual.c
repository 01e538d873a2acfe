#include "common/cli/manual.h"

#include <stdio.h>
#include <string.h>

#include "common/cli/help.h"

/* Roff would otherwise set these as a typographer does, and a pasted command would not work. */
static const char *escape_of(char character)
{
    static const char characters[] = "\\-'~^\"";
    static const char *const escapes[] = {"\\e", "\\-", "\\(aq", "\\(ti", "\\(ha", "\\(dq"};
    const char *found = strchr(characters, character);

    return found ? escapes[found - characters] : NULL;
}

/* What help sets in backquotes becomes bold. */
static void print_text(const char *text)
{
    bool bold = false;

    for (const char *at = text; *at; at++) {
        const size_t length = text_sequence_length(at, strlen(at));

        if (length > 0) {
            printf("\\[u%04X]", text_code_point(at, length));
            at += length - 1;
        } else if (*at == '`') {
            bold = !bold;
            fputs(bold ? "\\fB" : "\\fR", stdout);
        } else if (*at == '.' && (at == text || at[-1] == '\n')) {
            fputs("\\&.", stdout);
        } else if (escape_of(*at)) {
            fputs(escape_of(*at), stdout);
        } else {
            putchar(*at);
        }
    }
}

static void print_term(const char *lead, const char *name, const char *values)
{
    fputs(".TP\n\\fB", stdout);
    print_text(lead);
    print_text(name);
    if (values && *values) {
        fputs(" \\fI", stdout);
        print_text(values);
    }
    puts("\\fR");
}

static void print_option(const struct option *option)
{
    print_term("--", option->name, option->value);
    print_text(option->help);
    puts(option->repeats ? " (may repeat)" : "");
}

static void print_options(const struct command *command)
{
    for (size_t group = 0; group < COUNT_OF(command->options); group++)
        for (const struct option *option = command->options[group]; option && option->name;
             option++)
            print_option(option);
}

static void print_description(const struct command *command)
{
    print_text(command->summary);
    puts(".");
    if (command->details) {
        print_text(command->details);
        puts("");
    }
}

static void print_commands(const char *program, const struct command *const *commands,
                           const struct command_section *sections)
{
    const struct help_order order = help_order(commands, sections, NULL);
    AUTO_FREE char *lead = xasprintf("%s ", program);

    puts(".SH COMMANDS");
    EACH (entry, order) {
        if (entry->title && sections) {
            fputs(".SS ", stdout);
            print_text(entry->title);
            puts("");
        }
        print_term(lead, entry->command->name, entry->command->operands);
        print_description(entry->command);
        if (entry->command->options[0]) {
            puts(".RS");
            print_options(entry->command);
            puts(".RE");
        }
    }
    free(order.items);
}

void manual_print(const char *program, const struct command *const *commands,
                  const struct command_section *sections)
{
    if (*commands[0]->name) {
        print_commands(program, commands, sections);
        puts(".SH OPTIONS");
    } else {
        puts(".PP");
        print_description(commands[0]);
        puts(".SH OPTIONS");
        print_options(commands[0]);
    }
    print_term("--", help_version_option.name, NULL);
    print_text(help_version_option.help);
    print_text("; with `--json` after it, as one JSON value\n");
    print_term("--", help_option.name, NULL);
    puts(*commands[0]->name ? "list the commands, or after one describe it" : "list the options");
}
