/* What may come next on a command line, for the shells' scripts in deploy/packaging/completion. */
#pragma once

#include "common/cli/command.h"

/* `words` follow the program's name and end with NULL; the last is the one being typed.
 *
 * The first line printed is "files", "folders" or "words": what the shell should offer of its own,
 * the last being nothing. Each further line is a candidate, which the shell must still match with
 * what is typed. Every line goes on with a tab and a description, which may be empty. */
void completion_print(const struct command *const *commands, char **words);
