/* The slots that are online, and what work that needs a certain slot is waiting for. */
#pragma once

#include "coordinator/schedule/job.h"
#include "coordinator/store/store.h"

struct online_slot {
    const char *worker;
    struct witness witness;
    struct strings device_names; /* That its worker is approved for. */
    struct slot_info info;
    bool doubted, unproven;
    bool online;        /* False only for one that waiting_read_recent_slots() gave. */
    bool lacks_sandbox; /* And its worker is not approved for that. */
};

struct online_slots {
    struct online_slot *items;
    size_t count;
};

/* The arena owns them. */
MUST_CHECK int waiting_read_slots(struct store *store, struct arena *arena,
                                  struct online_slots *slots, struct error *err);

/* The same, and after them those that have left in the last eight days and may come back, as the
 * same worker or as another rental. */
MUST_CHECK int waiting_read_recent_slots(struct store *store, struct arena *arena,
                                         struct online_slots *slots, struct error *err);

/* `route` may be NULL. Returns NULL when one of the slots fits, and otherwise what the nearest one
 * lacks, for the caller to free. */
char *waiting_reason(const struct online_slots *slots, const struct need *need,
                     const struct lane_route *route);

/* Whether just one slot fits, and its device is unproven: it cannot repeat its own work. */
bool waiting_for_second_device(const struct online_slots *slots, const struct need *need);
