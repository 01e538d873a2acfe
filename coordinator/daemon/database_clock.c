#include "coordinator/daemon/database_clock.h"

enum {
    STEP_MS_MIN = 100,
    READING_MS_MAX = 1000, /* A slower answer says less than the last quick one. */
    TURN_MS_MAX = 60000,
};

static struct clock_offset offset_of(const struct clock_reading *reading, int64_t time_us)
{
    return (struct clock_offset){time_us / 1000 - reading->answered_ms,
                                 time_us / 1000 - reading->asked_ms};
}

void database_clock_look(struct database_clock *clock, const struct clock_reading *reading)
{
    const int64_t age_ms = (reading->now_us - reading->renewed_us) / 1000;

    if (!clock->known || reading->renewed_us != clock->renewed_us) {
        /* It was committed since the last look, and not in the future. If its age says otherwise,
         * the clock has stepped since. */
        const bool stepped =
            reading->renewed_us != 0 &&
            (age_ms < 0 ||
             (clock->known && age_ms > reading->answered_ms - clock->looked_ms + TURN_MS_MAX));

        clock->stored = offset_of(reading, stepped ? reading->renewed_us : reading->now_us);
        /* After a long absence, much of its age may be real. */
        if (stepped && clock->known)
            clock->stored.most_ms += reading->asked_ms - clock->looked_ms;
        clock->renewed_us = reading->renewed_us;
        clock->renewed_seen_ms = reading->answered_ms;
        clock->known = true;
    }
    clock->looked_ms = reading->asked_ms;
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
    clock->looked_ms = reading->asked_ms;
}
