/* How long a worker stays, when it is a pilot job: until it is idle, or its time is up. */
#pragma once

#include "common/service/loop.h"

/* Zeroed, it stays until it is stopped. */
struct stay {
    int64_t idle_ms;
    int64_t until_ms; /* On clock_ms(). */
    int64_t idle_since_ms;
};

enum stay_end {
    STAY_ON,
    STAY_IDLE,
    STAY_TIME_UP
};

/* `busy` is whether it holds an attempt or a result. */
enum stay_end stay_advance(struct stay *stay, bool busy, struct loop *loop);

int64_t stay_left_ms(const struct stay *stay); /* As a heartbeat has it. */
