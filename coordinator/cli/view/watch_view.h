/* How a watch looks: redrawn in place on a terminal, and a plain line for each change elsewhere. */
#pragma once

#include "common/json/json_doc.h"
#include "common/terminal/live.h"

/* Ready when zeroed apart from `live`, which is borrowed and has its stream set. */
struct watch_view {
    struct live *live;
    json_t *said; /* The last line about each campaign and slot. */
    int64_t quiet_until_ms;
};

/* `campaigns` is snapshots, and `slots` the rows of SQL_WATCH_SLOTS. */
void watch_view_show(struct watch_view *view, const json_t *campaigns, const json_t *slots);

/* Lines that stay, above the rest. */
void watch_view_say(struct watch_view *view, const char *line);
void watch_view_say_rerun(struct watch_view *view, const json_t *rerun);

void watch_view_free(struct watch_view *view);
