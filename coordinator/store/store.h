/* One connection to PostgreSQL, which runs one batch at a time without blocking. */
#pragma once

#include "common/service/loop.h"
#include "coordinator/store/batch.h"

#define STORE_POOLER_ADVICE                                                               \
    "a transaction pooler, such as PgBouncer, hands this session from one connection to " \
    "another; use the server's own port, or a pool in session mode"

struct store;

/* Starts to connect: to url, else to REPRISE_DATABASE_URL, else by libpq's defaults. A batch can
 * be submitted at once, and a failure to connect is that batch's failure. Of several hosts it
 * takes the first that answers within 5 s and accepts writes. */
struct store *store_open(const char *url);
void store_close(struct store *store); /* Accepts NULL. An open transaction is rolled back. */
void store_close_variable(struct store **store);
#define AUTO_STORE AUTO(store_close_variable)

/* The batch must last until store_poll() has returned something other than 0. */
void store_submit(struct store *store, struct batch *batch);

/* Returns 0 while the batch runs, and 1 when it has succeeded or there is none. After -1, nothing
 * that the batch did may be relied on, whatever single statements reported. */
MUST_CHECK int store_poll(struct store *store, struct error *err);
void store_watch(const struct store *store, struct loop *loop);

enum notified {
    NOTIFIED_OF_NOTHING,
    NOTIFIED_OF_JOBS, /* A new campaign, and nothing else. */
    NOTIFIED_OF_ACTS,
};

/* What the notifications since the last call have told. */
enum notified store_notified(struct store *store);

/* Submits the batch, waits for it, and decodes what batch_read() has asked for. */
MUST_CHECK int store_run(struct store *store, struct batch *batch, struct error *err);

/* store_read(store, ALL_ROWS(...), err, SQL_X, P_TEXT(a), ...) runs one query and decodes its rows.
 * Returns how many there are, or -1. */
#define store_read(store, to, err, ...) STORE_READ(store, to, err, __VA_ARGS__, {PARAM_END})
#define STORE_READ(store, to, err, query, ...) \
    store_read_params(store, to, query, (struct param[]){__VA_ARGS__}, err)
MUST_CHECK int store_read_params(struct store *store, struct destination to, enum query query,
                                 const struct param *params, struct error *err);

/* store_do(store, err, SQL_X, P_TEXT(a), ...) runs one query for its effect. Returns 0 or -1. */
#define store_do(store, err, ...) store_done(store_read(store, NO_ROWS, err, __VA_ARGS__))
MUST_CHECK static inline int store_done(int rows)
{
    return rows < 0 ? -1 : 0;
}
