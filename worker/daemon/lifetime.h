/* How long a worker runs, when it is a pilot job: until it is idle, or its time is up. */
#pragma once

#include "common/service/loop.h"

/* Zeroed, it runs until it is stopped. */
struct lifetime {
    int64_t idle_ms;
    int64_t until_ms; /* On clock_ms(). */
    int64_t idle_since_ms;
};

enum lifetime_end {
    LIFETIME_GOES_ON,
    LIFETIME_IDLE,
    LIFETIME_TIME_UP
};

/* `busy` is whether it holds an attempt or a result. */
enum lifetime_end lifetime_advance(struct lifetime *lifetime, bool busy, struct loop *loop);

int64_t lifetime_left_ms(const struct lifetime *lifetime); /* As a heartbeat has it. */
