/* The part of a man page that lists commands and options. The build sets it into the pages of
 * deploy/packaging/man. */
#pragma once

#include "common/cli/command.h"

/* Prints it in roff. `sections` may be NULL. */
void manual_print(const char *program, const struct command *const *commands,
                  const struct command_section *sections);
