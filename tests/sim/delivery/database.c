#include "tests/sim/delivery/database.h"

#include <assert.h>

#include "coordinator/store/store.h"
#include "tests/sim/delivery/coordinators.h"
#include "tests/sim/delivery/tally.h"

/* A connection, seen from both ends. Each may outlive the other. */
struct store {
    int coordinator;
    bool closed; /* By the client. */
    bool ended;  /* By the server. */
    bool listening;
    enum notified news;
    int64_t evicted_ms; /* When the signal that ends it takes effect. */

    struct batch *batch;
    size_t next; /* The statement to run. */
    int64_t due_ms;
    bool answered;
    const char *error;

    bool in_transaction;
    int64_t began_ms;     /* The transaction's now(), or 0. */
    int64_t offset_ms;    /* Of the clock then. A later step does not reach what it writes. */
    int64_t step_ms;      /* That it has followed. */
    int64_t renewed_ms;   /* Not committed yet, or 0. */
    bool reviewing;       /* It has taken reviews or inquiries, */
    struct reviews taken; /* up to these. */
    LIST(struct change *) changes;
};

static struct database {
    LIST(struct store *) stores;
    int64_t offset_ms;
    int64_t down_until_ms;
    int64_t cut_until_ms[COORDINATORS_MAX];

    int64_t epoch;
    int64_t renewed_ms;
    int leader;
    struct store *backend; /* The leader's, while it lives. */
    struct store *locker;  /* Of the leader's row. */
} database;

int64_t database_now_ms(void)
{
    return world.now_ms + database.offset_ms;
}

static void end_transaction(struct store *store)
{
    EACH (change, store->changes)
        free(*change);
    store->changes.count = 0;
    store->in_transaction = store->reviewing = false;
    store->renewed_ms = store->began_ms = store->step_ms = 0;
    if (database.locker == store)
        database.locker = NULL;
}

static void follow_clock(struct tables *tables, int64_t step_ms)
{
    for (int id = 1; id <= tables->job_count; id++)
        if (tables->jobs[id].not_before_ms)
            tables->jobs[id].not_before_ms += step_ms;
}

static void commit(struct store *store)
{
    if (store->step_ms)
        follow_clock(tables_edit(), store->step_ms);
    EACH (change, store->changes)
        change_apply(*change, world.now_ms + store->offset_ms);
    if (store->renewed_ms)
        database.renewed_ms = store->renewed_ms;
    if (store->reviewing)
        tables_edit()->finished = store->taken;
    end_transaction(store);
}

static void end_backend(struct store *store)
{
    if (store->changes.count > 0)
        tally(TALLY_COMMIT_LOST);
    end_transaction(store);
    store->ended = true;
    store->evicted_ms = NEVER;
    store->due_ms = world.now_ms + 1;
    if (database.backend == store)
        database.backend = NULL;
}

static void destroy(struct store *store)
{
    end_backend(store);
    free(store->changes.items);
    EACH (entry, database.stores)
        if (*entry == store)
            *entry = database.stores.items[--database.stores.count];
    free(store);
}

static bool is_stale(const struct rows *rows)
{
    return rows->number == 1000 * database.renewed_ms;
}

/* It only sends a signal, which a busy backend may take long to act on. */
static void evict(const struct store *store, const struct rows *rows)
{
    struct store *backend = database.backend;

    if (backend && backend != store && is_stale(rows) && backend->evicted_ms == NEVER)
        backend->evicted_ms = world.now_ms + (world.faulty && chance(500) ? draw(8000) : 0);
}

static void claim(struct store *store, struct rows *rows)
{
    rows->count = !database.locker && (is_stale(rows) || !database.backend);
    if (rows->count == 0)
        return;
    if (database.epoch > 0 && database.leader != store->coordinator)
        tally(TALLY_TAKEOVER);
    rows->answer = ++database.epoch;
    database.renewed_ms = store->began_ms;
    database.backend = store;
    database.leader = store->coordinator;
}

static void fence(struct store *store, struct rows *rows)
{
    if (rows->number != database.epoch) {
        tally(TALLY_FENCED);
        store->error = "another coordinator has taken over";
        rows->count = 0;
        return;
    }
    database.locker = store;
    rows->renewed_ms = store->renewed_ms = store->began_ms;
}

static void run_statement(struct store *store, struct rows *rows)
{
    rows->snapshot = rows->change || rows->query == SQL_COMMIT ? NULL : tables_snapshot();
    if (!store->began_ms) {
        store->began_ms = database_now_ms();
        store->offset_ms = database.offset_ms;
    }
    rows->at_ms = store->began_ms - store->step_ms; /* The snapshot has not followed it. */
    rows->renewed_ms = database.renewed_ms;
    rows->count = 1;
    if (rows->change)
        *LIST_ADD(&store->changes) = rows->change;
    rows->change = NULL;
    switch (rows->query) {
    case SQL_BEGIN:
        store->in_transaction = true;
        break;
    case SQL_LISTEN:
        store->listening = true;
        break;
    case SQL_LEADER_EVICT:
        evict(store, rows);
        break;
    case SQL_LEADER_CLAIM:
        claim(store, rows);
        break;
    case SQL_LEADER_FENCE:
        fence(store, rows);
        break;
    case SQL_LEADER_FOLLOW_CLOCK:
        store->step_ms = rows->number;
        break;
    case SQL_LEADER_RESIGN:
        database.backend = rows->number == database.epoch ? NULL : database.backend;
        break;
    case SQL_LEADER_LAST_ATTEMPT:
        rows->answer = tables_now()->attempt_count;
        break;
    case SQL_REVIEWS_TAKE:
        store->reviewing = true;
        store->taken = tables_now()->asked;
        break;
    case SQL_INQUIRIES_TAKE:
        if (!store->reviewing)
            store->taken = tables_now()->finished;
        store->reviewing = true;
        store->taken.inquiries = tables_now()->asked.inquiries;
        break;
    default: /* It is read from its snapshot, or concerns nothing that is modelled. */
        break;
    }
}

/* A commit is where a lost connection hurts, so it is lost more often just there. */
static void run_commit(struct store *store)
{
    const bool risky = world.faulty && store->changes.count > 0;

    if (risky && chance(15)) {
        end_backend(store);
        return;
    }
    commit(store);
    if (risky && chance(15)) {
        tally(TALLY_ANSWER_LOST);
        end_backend(store);
    }
}

static void run_batch(struct store *store)
{
    while (!store->error && store->next < store->batch->statements.count) {
        struct rows *rows = store->batch->statements.items[store->next++];

        run_statement(store, rows);
        if (rows->query == SQL_COMMIT)
            run_commit(store);
        if (store->ended)
            return;
        if (world.faulty && chance(3)) {
            tally(TALLY_STALL);
            store->due_ms = world.now_ms + draw(chance(200) ? 7000 : 500);
            return;
        }
    }
    if (store->error)
        end_transaction(store);
    else if (!store->in_transaction)
        commit(store);
    store->answered = true;
    store->due_ms = NEVER;
    coordinator_wake(store->coordinator);
}

static int64_t due_ms(const struct store *store)
{
    const int64_t cut_ms = database.cut_until_ms[store->coordinator];
    const int64_t due = store->due_ms > cut_ms ? store->due_ms : cut_ms;

    return due < store->evicted_ms ? due : store->evicted_ms;
}

int64_t database_due_ms(void)
{
    int64_t first = NEVER;

    EACH (store, database.stores)
        if (due_ms(*store) < first)
            first = due_ms(*store);
    return first;
}

void database_step(void)
{
    struct store **entry = database.stores.items;

    while (due_ms(*entry) > world.now_ms)
        entry++;

    struct store *store = *entry;
    if (store->evicted_ms <= world.now_ms) {
        if (store->in_transaction)
            tally(TALLY_EVICTION);
        end_backend(store);
    } else if (store->closed) {
        destroy(store);
    } else if (store->ended) {
        store->error = "the connection was lost";
        store->answered = true;
        store->due_ms = NEVER;
        coordinator_wake(store->coordinator);
    } else {
        run_batch(store);
    }
}

void database_start(void)
{
    database = (struct database){0};
    tables_create();
}

void database_stop(void)
{
    while (database.stores.count > 0)
        destroy(database.stores.items[0]);
    free(database.stores.items);
    tables_drop();
}

int64_t database_epoch(void)
{
    return database.epoch;
}

int database_leader(void)
{
    return database.leader;
}

void database_notify(enum notified news)
{
    EACH (store, database.stores) {
        if ((*store)->listening && (*store)->news < news)
            (*store)->news = news;
        coordinator_wake((*store)->coordinator);
    }
}

void database_restart(int64_t down_ms)
{
    EACH (store, database.stores)
        end_backend(*store);
    database.down_until_ms = world.now_ms + down_ms;
}

void database_jump(int64_t span_ms)
{
    database.offset_ms += span_ms;
}

void database_cut(int coordinator, int64_t span_ms)
{
    database.cut_until_ms[coordinator] = world.now_ms + span_ms;
}

/* The double of store.h. */

struct store *store_open(const char *url)
{
    struct store *store = xcalloc(1, sizeof(*store));

    (void)url;
    *store = (struct store){coordinator_running(), .evicted_ms = NEVER, .due_ms = NEVER};
    *LIST_ADD(&database.stores) = store;
    if (world.now_ms < database.down_until_ms)
        end_backend(store);
    return store;
}

/* A batch that was sent whole may still run, with nobody to hear the answer. */
void store_close(struct store *store)
{
    if (!store)
        return;
    if (store->batch && !store->answered && !store->ended && chance(500) &&
        database.cut_until_ms[store->coordinator] <= world.now_ms)
        run_batch(store);
    store->closed = true;
    store->batch = NULL;
    store->due_ms = world.now_ms + 1;
}

void store_submit(struct store *store, struct batch *batch)
{
    assert(!store->batch);
    store->batch = batch;
    store->next = 0;
    store->answered = false;
    store->error = NULL;
    store->due_ms = world.now_ms + draw_between(1, 8);
}

int store_poll(struct store *store, struct error *err)
{
    if (store->batch && !store->answered)
        return 0;
    store->batch = NULL;
    return store->error ? FAIL(err, "PostgreSQL: %s", store->error) : 1;
}

void store_watch(const struct store *store, struct loop *loop)
{
    (void)store, (void)loop;
}

enum notified store_notified(struct store *store)
{
    const enum notified news = store->news;

    store->news = NOTIFIED_OF_NOTHING;
    return news;
}
