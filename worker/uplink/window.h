/* How many bytes may be under way in one direction. A heartbeat or its answer waits behind them, so
 * they should pass in about a second, however slow the link. It does no I/O. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct window {
    size_t bytes;
    size_t bytes_max;
};

struct window window_make(size_t bytes_max);

/* Some bytes have passed in this time. Only a full window shows that a larger one is of use. */
void window_learn(struct window *window, bool was_full, int64_t took_ms);

void window_on_silence(struct window *window); /* Nothing passed in time. */
