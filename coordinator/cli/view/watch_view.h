/* How a watch looks: redrawn in place on a terminal, and a plain line for each change elsewhere. */
#pragma once

#include "common/terminal/live.h"
#include "coordinator/campaign/snapshot.h"
#include "coordinator/store/stored_rerun.h"

struct watched_slot {
    struct live_attempt attempt; /* Only its worker and slot are set unless it holds a job. */
    enum slot_condition state;
    const char *device_name, *campaign;
    double seconds;
};

struct watched_slots {
    struct watched_slot *items;
    size_t count;
};

struct snapshots {
    struct snapshot *items;
    size_t count;
};

/* Ready when zeroed apart from `live`, which is borrowed and has its stream set. */
struct watch_view {
    struct live *live;
    json_t *said; /* The last line about each campaign and slot. */
    int64_t quiet_until_ms;
};

void watch_view_show(struct watch_view *view, const struct snapshots *campaigns,
                     const struct watched_slots *slots);

/* Lines that stay, above the rest. */
void watch_view_say(struct watch_view *view, const char *line);
void watch_view_say_rerun(struct watch_view *view, const struct stored_rerun *rerun);

void watch_view_free(struct watch_view *view);
