/* Command lines: subcommands, options, help and exit statuses. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/text.h"

enum exit_status {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_SHORT = 3, /* A campaign that was waited for left records short of its target. */
};

struct option {
    const char *name;  /* Without the dashes. */
    const char *value; /* What help calls the value; NULL for a flag. */
    const char *help;
    bool repeats;
};

/* A parsed command line. */
struct arguments {
    struct strings operands;
    struct strings names; /* Of the options given; values has the same order. */
    struct strings values;
};

struct command {
    const char *name; /* One word or two, as in "workers approve"; "" for a program's only one. */
    const char *operands;
    int operands_min;
    int operands_max; /* -1 for any number. */
    const char *summary;
    const char *details;
    const struct option *options[6]; /* Groups, each ending with a zeroed option. */

    /* Returns an exit status, or -1 with err filled. */
    int (*run)(const struct arguments *arguments, struct error *err);
};

#define OPTIONS(...) ((const struct option[]){__VA_ARGS__, {0}})

extern const struct option command_json_option[];

/* Runs the command that argv names, reports its error, and returns the exit status. The list of
 * commands ends with NULL. A first word of --version, --manual or --complete is answered as
 * release.h, manual.h and completion.h say. */
int command_main(const char *program, const char *summary, const struct command *const *commands,
                 int argc, char **argv);

/* A heading of the program's help, and the first words of its commands, in their order. */
struct command_section {
    const char *title;
    const char *words[8];
};

/* The same, with help in sections, which end with a zeroed one. A command that none names is
 * listed last. */
int command_main_in_sections(const char *program, const char *summary,
                             const struct command *const *commands,
                             const struct command_section *sections, int argc, char **argv);

bool command_is_in_group(const struct command *command, const char *group);

/* The command that the words start with, and how many of them name it; or NULL. A group's word may
 * be a command too, and then the longer name wins. */
const struct command *command_find(const struct command *const *commands, char **words, int *taken);

/* By its name without the dashes; NULL if the command has none. */
const struct option *command_find_option(const struct command *command, const char *name);

/* Prints an error as command_main() would, for a command that carries on after it. */
void command_report(const struct error *err);

/* Prints to standard output with control characters masked, newlines and tabs apart. */
void command_print(const char *format, ...) PRINTF(1, 2);

/* Prints one line after the lead, masked. On a terminal it is broken between words to fit. */
void command_say(const char *lead, const char *format, ...) PRINTF(2, 3);

const char *argument_text(const struct arguments *arguments, const char *name); /* Or NULL. */
bool argument_flag(const struct arguments *arguments, const char *name);
void argument_list(const struct arguments *arguments, const char *name, struct strings *values);

/* These leave *value as it is when the option was not given. */
MUST_CHECK int argument_integer(const struct arguments *arguments, const char *name, int64_t min,
                                int64_t max, int64_t *value, struct error *err);
MUST_CHECK int argument_span_ms(const struct arguments *arguments, const char *name, int64_t *value,
                                struct error *err);
MUST_CHECK int argument_choice(const struct arguments *arguments, const char *name,
                               const char *const *choices, int *value, struct error *err);
