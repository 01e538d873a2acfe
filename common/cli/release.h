/* What --version prints. */
#pragma once

#include "common/cli/command.h"

struct release {
    const char *commit; /* Twelve digits, and -dirty with uncommitted changes; NULL if unknown. */
    int protocol;
    int schema;
};

/* The build writes it, and links it into the shipped programs alone: a commit then relinks those,
 * and none of the tests. */
extern const struct release release_built __attribute__((weak));

bool release_is_known(void);

/* Needs a known release. */
extern const struct command release_command;
