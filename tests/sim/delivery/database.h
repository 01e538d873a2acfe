/* The model of PostgreSQL behind store.h, batch.h and schema.h: connections, transactions at READ
 * COMMITTED, and the leader's row with its lock. It runs no SQL, and knows statements by name. */
#pragma once

#include "coordinator/store/batch.h"
#include "coordinator/store/store.h"
#include "tests/sim/delivery/tables.h"

struct change;

/* One statement, and then its answer. */
struct rows {
    enum query query;
    int64_t number;        /* Its first parameter. */
    json_t *lists[2];      /* Its JSON parameters. */
    struct change *change; /* What it does at the commit, or NULL. */
    struct tables *snapshot;
    int64_t at_ms;      /* By the database's clock. */
    int64_t renewed_ms; /* The leader's row, as it found or left it. */
    size_t count;
    int64_t answer;
};

struct batch {
    LIST(struct rows *) statements;
};

/* From ledger.c. A change is one allocation. */
struct change *change_started(int64_t attempt);
struct change *change_joined(int64_t worker, const char *session);
void change_apply(const struct change *change, int64_t now_ms);

void database_start(void);
void database_stop(void);
int64_t database_due_ms(void);
void database_step(void);
int64_t database_epoch(void);
int database_leader(void); /* The coordinator that claimed last. */

void database_notify(enum notified news);
void database_restart(int64_t down_ms);
void database_jump(int64_t span_ms);
int64_t database_now_ms(void);

/* Nothing passes between the two for that long, and neither is told. */
void database_cut(int coordinator, int64_t span_ms);
