/* How a watch looks: redrawn in place on a terminal, and a plain line for each change elsewhere. */
#pragma once

#include "common/json/json_doc.h"
#include "common/terminal/live.h"

/* Ready when zeroed apart from `live`, which is borrowed and has its stream set. */
struct board {
    struct live *live;
    json_t *said; /* The last line about each campaign and slot. */
    int64_t quiet_until_ms;
};

/* `campaigns` is snapshots, and `slots` the rows of SQL_WATCH_SLOTS. */
void board_show(struct board *board, const json_t *campaigns, const json_t *slots);

/* Lines that stay, above the rest. */
void board_say(struct board *board, const char *line);
void board_say_rerun(struct board *board, const json_t *rerun);

void board_free(struct board *board);
