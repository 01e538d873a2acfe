/* The parts of the step that gather and weigh the evidence on devices, workers and problems. */
#pragma once

#include "coordinator/schedule/turn.h"

enum {
    SPOT_CHECK_ONE_IN = 50,
    SPOT_CHECK_AFTER =
        20, /* Results under one leader. A device has just been proven before them. */
};

struct record_states {
    struct record_state **items;
    size_t count;
};

/* From watch.c, which decides what to compare and what to ask. */

/* The last rerun of each record is the result's. */
void trust_hear_result(struct turn *turn, const struct job *job,
                       const struct record_states *records);

/* A rerun of the device waits for a repeat that no slot can give. */
void trust_note_stranded(struct turn *turn, const struct digest *device, int64_t campaign);

/* Whether a lane that checks a device still has use for the record, and where. */
bool trust_wants_check(const struct turn *turn, const struct lane *lane,
                       const struct history *history, struct next *next);

/* A repeat goes to another host, and since a proof needs several peers it avoids those that had the
 * last ones; each if others are there. The first returns `next`, which may be NULL, or a stricter
 * one that the turn owns. */
const struct next *trust_spread_peers(struct turn *turn, const struct job *job,
                                      const struct next *next);
void trust_note_peer(struct turn *turn, const struct digest *device, const struct digest *peer);

/* From trust.c, which proves and doubts. */

/* Returns whether it is the device's first. */
bool trust_note_attempt(struct turn *turn, struct device_state *device, int64_t attempt);

/* After the device has been given the fleet's last attempt, or before a stray of its counts. */
void trust_note_lease(struct turn *turn, struct device_state *device, const struct need *need);
void trust_note_measurement(struct turn *turn, struct device_state *device);
void trust_answer(struct turn *turn, struct inquiry *inquiry);

/* The next turn looks at whether the records of the job's problem go wrong alike. */
void trust_ask_about_problem(struct turn *turn, const struct job *job);
