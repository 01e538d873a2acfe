/* The progress of long work, with its finish time, as one line on standard error that is
 * overwritten in place. Nothing is printed unless that is a terminal. */
#pragma once

#include <time.h>

#include "common/terminal/live.h"

/* Ready when zeroed apart from its title, which is borrowed. */
struct meter {
    const char *title;
    int64_t start_ms;
    int64_t next_ms;
    struct live live;
};

/* Cheap enough for every step. The amounts are in any unit; total is 0 when it is not known. */
void meter_show(struct meter *meter, int64_t done, int64_t total);

/* Takes the line off the terminal; call it before printing. A later meter_show() goes on. */
void meter_clear(struct meter *meter);

/* Appends what follows the title: "25%, 1 min 30 s left, done at 14:03:20". */
void meter_describe(int64_t done, int64_t total, int64_t elapsed_ms, time_t now,
                    struct buffer *line);

/* Appends "1 min 30 s left, done at 14:03:20", in local time. Another day is named. */
void meter_describe_finish(int64_t left_ms, time_t now, struct buffer *line);
