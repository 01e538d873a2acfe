#include "coordinator/daemon/database_clock.h"

enum {
    STEP_MS_MIN = 100,
    READING_MS_MAX = 1000, /* A slower answer says less than the last quick one. */
};

static struct clock_offset offset_of(const struct clock_reading *reading, int64_t time_us)
{
    return (struct clock_offset){time_us / 1000 - reading->answered_ms,
                                 time_us / 1000 - reading->asked_ms};
}

void database_clock_look(struct database_clock *clock, const struct clock_reading *reading)
{
    if (!clock->known || reading->renewed_us != clock->renewed_us)
        clock->renewed_seen_ms = reading->answered_ms;
    clock->renewed_us = reading->renewed_us;
    clock->known = true;
    /* Only a renewal in the future proves a step. An old one may be an outage's. */
    clock->stored = offset_of(reading, reading->renewed_us > reading->now_us ? reading->renewed_us
                                                                             : reading->now_us);
}

int64_t database_clock_silence_ms(const struct database_clock *clock, int64_t now_ms)
{
    return clock->known ? now_ms - clock->renewed_seen_ms : 0;
}

int64_t database_clock_step_ms(const struct database_clock *clock,
                               const struct clock_reading *reading)
{
    const struct clock_offset offset = offset_of(reading, reading->now_us);
    const int64_t forward_ms = offset.least_ms - clock->stored.most_ms;
    const int64_t back_ms = clock->stored.least_ms - offset.most_ms;

    return forward_ms >= STEP_MS_MIN ? forward_ms : back_ms >= STEP_MS_MIN ? -back_ms : 0;
}

void database_clock_renew(struct database_clock *clock, const struct clock_reading *reading,
                          bool moved)
{
    if (moved && (reading->answered_ms - reading->asked_ms <= READING_MS_MAX ||
                  database_clock_step_ms(clock, reading) != 0))
        clock->stored = offset_of(reading, reading->now_us);
    clock->renewed_us = reading->renewed_us;
    clock->renewed_seen_ms = reading->answered_ms;
}
