/* The database's wall clock, held against this process's monotonic one. Times of live attempts and
 * of retries are stored by the first, so when it steps they must be moved with it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The database's time less ours lies between these. */
struct clock_offset {
    int64_t least_ms;
    int64_t most_ms;
};

/* What one statement found, between two of our times. */
struct clock_reading {
    int64_t asked_ms;
    int64_t answered_ms;
    int64_t now_us;
    int64_t renewed_us; /* The leader's row, or 0 if none has led. */
};

/* Knows nothing when zeroed. */
struct database_clock {
    bool known;
    struct clock_offset stored; /* By which the stored times were written. */
    int64_t renewed_us;
    int64_t renewed_seen_ms; /* When that value was first seen. */
};

/* Notes the leader's row, as another may have left it. */
void database_clock_look(struct database_clock *clock, const struct clock_reading *reading);

/* For how long the row has stood still, at least. */
int64_t database_clock_silence_ms(const struct database_clock *clock, int64_t now_ms);

/* By how much the stored times must move to be on the clock of this reading; mostly 0. */
int64_t database_clock_step_ms(const struct database_clock *clock,
                               const struct clock_reading *reading);

/* After a commit of our own that renewed the row. `moved` says that it followed any step. */
void database_clock_renew(struct database_clock *clock, const struct clock_reading *reading,
                          bool moved);
