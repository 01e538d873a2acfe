/* The model of the leader's tables. Nothing fails here, so a turn works on the rows themselves. */
#pragma once

#include "tests/sim/levels/campaign.h"

enum {
    LANES_MAX = 16
};

struct record_row {
    struct record_state state;
    struct digest problem;
    struct job *job; /* The newest. */
    const char *outcome;
    bool to_review;
};

struct comparison_row {
    struct digest device;
    int64_t worker;
    int record;
};

struct store {
    struct campaign *campaign;
    struct record_row records[RECORDS];
    struct lane lanes[LANES_MAX];
    LIST(struct job *) queues[LANES_MAX]; /* Each lane's jobs that are not done. */
    size_t lane_count;
    LIST(struct job *) jobs;
    LIST(int) rerun_records; /* By a rerun's id, less 1. */
    LIST(struct comparison_row) comparisons;
    LIST(struct inquiry) inquiries;
};

/* Gives each record a package and a job of its own. */
void store_enqueue(struct store *store, struct campaign *campaign, const struct lane *lane);
void store_free(struct store *store);

/* The turn has its submissions, and their attempts, already. */
void store_read(struct store *store, struct turn *turn, const struct fleet *fleet);
void store_write(struct store *store, const struct turn *turn);

int store_record_of(const struct digest *digest);
