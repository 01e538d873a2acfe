/* What --help prints. On a terminal it is broken between words to fit. */
#pragma once

#include <stdio.h>

#include "common/cli/command.h"

extern const struct option help_option;
extern const struct option help_version_option;

struct help_entry {
    const char *title; /* Of the section that begins here, or NULL. */
    const struct command *command;
};

struct help_order {
    struct help_entry *items;
    size_t count;
};

/* The commands as help_print_list() lists them. The caller frees the items. */
struct help_order help_order(const struct command *const *commands,
                             const struct command_section *sections, const char *group);

void help_print_command(const char *program, const struct command *command);

/* Lists the commands whose first word is `group`, or all of them for NULL. `sections` may be
 * NULL. */
void help_print_list(FILE *out, const char *program, const char *summary,
                     const struct command *const *commands, const struct command_section *sections,
                     const char *group);
