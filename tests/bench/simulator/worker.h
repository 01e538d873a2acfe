/* A simulated worker. It follows docs/reference/protocol.md, but fetches no package, and a job only
 * lets time pass. A slot runs its attempts in the order of their arrival, and holds the others. */
#pragma once

#include <stdio.h>

#include "tests/bench/simulator/pose.h"

/* How an attempt reports its progress. */
enum detail {
    DETAIL_NONE,
    DETAIL_CASES, /* As a real worker does. */
    DETAIL_APART  /* Each step in a message of its own, which the protocol allows too. */
};

/* What all the workers of one process share. */
struct simulation {
    struct strings endpoints;
    const char *coordinator_key;
    const char *prefix;
    int64_t workers;
    int64_t slots; /* Of each. */
    int64_t job_ms;
    int64_t window; /* How many results a worker sends before one is answered. */
    enum detail detail;
    struct script script;
    FILE *journal; /* A line of JSON for each welcome, and for each attempt that ends. */
    int epoll_fd;  /* Each link is added to it, with its worker as the data. */
    bool stopping; /* Workers hand back what is not finished, deliver the rest, and leave. */
    int64_t acknowledged;
};

struct worker;

struct worker *worker_new(struct simulation *simulation, int64_t number);
void worker_destroy(struct worker *worker);

/* Does all that is due or has arrived. It fails when the worker is rejected. */
MUST_CHECK int worker_serve(struct worker *worker, struct error *err);

/* When to serve it though nothing has arrived; INT64_MAX once it has left. */
int64_t worker_due_ns(const struct worker *worker);
