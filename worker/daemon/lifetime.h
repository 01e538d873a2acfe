/* How long a worker runs, when it is a pilot job or a rental: until it is idle, or its time is up.
 */
#pragma once

#include "common/service/loop.h"

/* Zeroed, it runs until it is stopped. */
struct lifetime {
    int64_t idle_ms;
    int64_t until_ms; /* On clock_ms(). */
    int64_t since_ms;
    int64_t idle_since_ms;
    bool is_rental; /* Its machine ends with it, and so does its spool. */

    /* What it came to. */
    bool is_over;        /* It has run out, and no signal had stopped the worker before. */
    int64_t trials_ms;   /* Of all slots. */
    int64_t reruns;      /* Delivered. */
    int64_t undelivered; /* Results. */
};

enum lifetime_end {
    LIFETIME_GOES_ON,
    LIFETIME_IDLE,
    LIFETIME_TIME_UP
};

/* `busy` is whether it holds an attempt or a result. With `holds_veto` it waits until its time is
 * up, or without such a time for at least an hour. */
enum lifetime_end lifetime_advance(struct lifetime *lifetime, bool busy, bool holds_veto,
                                   struct loop *loop);

int64_t lifetime_left_ms(const struct lifetime *lifetime);  /* As a heartbeat has it. */
const char *lifetime_name(const struct lifetime *lifetime); /* As a hello has it. */
