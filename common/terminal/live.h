/* Text that changes, overwritten in place on a terminal. */
#pragma once

#include <stdio.h>

#include "common/terminal/terminal.h"

/* Takes whatever was drawn off the terminal, as the cursor rests on its first line. */
#define LIVE_ERASE "\r\033[J"

/* Empty when zeroed, and then on standard error. */
struct live {
    FILE *out;
    size_t lines; /* On the terminal now. */
};

struct terminal live_terminal(const struct live *live);

/* Replaces what was drawn with these lines, which the caller has cleaned, or with as many as the
 * terminal has room for. Only for a terminal that redraws. */
void live_draw(struct live *live, const char *text);

void live_end(struct live *live); /* Takes the text off the terminal. */

/* A line on standard error that stays. */
void live_say(const char *line);
