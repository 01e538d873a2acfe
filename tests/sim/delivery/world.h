/* One seed's world: its shape, its time and its chance. The doubles stand behind the product's own
 * headers, which carry no context, so the world and its parts are globals. */
#pragma once

#include "coordinator/schedule/turn.h"

#define NEVER INT64_MAX

enum {
    COORDINATORS_MAX = 3,
    WORKERS_MAX = 4,
    WORKER_SLOTS_MAX = 2,
    CAMPAIGNS_MAX = 3,
    RECORDS = 6,
    PACKAGES = 3, /* Record r is of the package r % PACKAGES. */
    PRODUCTS = 2,
    CLAIM_NS = 1000,
};

/* The fewer the faults, the more is demanded. */
enum weather {
    WEATHER_CALM,        /* No slot idles beside work. */
    WEATHER_SICK_WORKER, /* The first worker fails every job, and none is abandoned for it. */
    WEATHER_CENTRE,      /* Coordinators and the database fail, and no trial is lost for it. */
    WEATHER_STORM,
};

/* What a record's reruns tend to say. */
enum nature {
    NATURE_TRUE,
    NATURE_SLOWER,
    NATURE_UNCLEAN,
    NATURE_INCORRECT,
    NATURE_CRASHING,
};

struct host_shape {
    enum nature nature; /* Unless it is NATURE_TRUE, what its reruns say of any record. */
    int slots;
    int product;
    int ahead; /* The most jobs that a slot asks to hold ahead. With 1 it only says so in its hello.
                */
    const char *host;
    struct witness witnesses[WORKER_SLOTS_MAX];
};

struct package_shape {
    int product;
    int trial_ms;
    bool deadly; /* It takes its worker down. */
};

struct world {
    uint64_t random;
    bool tracing;
    char failure[256]; /* The first. */
    int64_t now_ms;
    enum weather weather;
    bool faulty; /* Faults have not stopped yet. */
    int loss_permille;
    int64_t lease_ms;
    int coordinator_count;
    int worker_count; /* A worker's id is its index plus one. */
    struct host_shape workers[WORKERS_MAX];
    struct package_shape packages[PACKAGES];
    enum nature natures[RECORDS];
    bool one_problem; /* All packages have the same, and all records the same nature. */
    bool proven;      /* The devices are, from the start. */
};

extern struct world world;

/* Runs one seed, and leaves world.failure empty if all held. */
void world_run(uint64_t seed, bool tracing);

int draw(int below);
int draw_between(int low, int high);
bool chance(int permille);

void fail(const char *format, ...) PRINTF(1, 2);
void trace_line(const char *format, ...) PRINTF(1, 2);
#define TRACE(...) (world.tracing ? trace_line(__VA_ARGS__) : (void)0)

const struct witness *world_witness(const struct digest *device); /* Or NULL. */

/* Whether the worker's slot could run a job of the product, apart from this witness or NULL. */
bool world_fits(int worker, int slot, int product, const struct witness *unlike);
