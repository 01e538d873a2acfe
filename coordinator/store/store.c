#include "coordinator/store/store.h"

#include <assert.h>
#include <string.h>

#include "coordinator/store/dial.h"
#include "coordinator/store/statement.h"
#include "embedded/queries.h"

#define NAME_MARK "-- name: "

struct store {
    struct dial *dial; /* Until there is a connection. */
    PGconn *connection;
    char *texts[SQL_COUNT];
    bool prepared[SQL_COUNT];
    enum notified news;
    bool knows_schema; /* It has found the tables once. */

    struct batch *batch;
    bool sent;
    bool unflushed;
    size_t answered;
    bool failed;
    struct error failure;
};

/* The build numbers the queries in this same order. */
static void load_queries(struct store *store)
{
    size_t count = 0;

    for (size_t i = 0; i < COUNT_OF(embedded_queries); i++) {
        for (const char *start = strstr(embedded_queries[i].data, NAME_MARK); start;) {
            const char *next = strstr(start, "\n" NAME_MARK);

            assert(count < SQL_COUNT);
            store->texts[count++] = xmemdup(start, next ? (size_t)(next - start) : strlen(start));
            start = next ? next + 1 : NULL;
        }
    }
    assert(count == SQL_COUNT);
}

/* A commit whose wait for a synchronous replica is cancelled reports success, with only a warning.
 * Its text may be translated, and its code is the general one. */
static void on_notice(void *context, const PGresult *notice)
{
    struct store *store = context;

    if (store->failed ||
        !text_equal(PQresultErrorField(notice, PG_DIAG_SOURCE_FUNCTION), "SyncRepWaitForLSN"))
        return;
    store->failed = true;
    error_set(&store->failure, ERROR_FAILED,
              "PostgreSQL has committed, but no synchronous replica has confirmed it");
}

struct store *store_open(const char *url)
{
    struct store *store = xcalloc(1, sizeof(*store));

    load_queries(store);
    store->dial = dial_start(url ? url : getenv("REPRISE_DATABASE_URL"));
    return store;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    dial_abandon(store->dial);
    PQfinish(store->connection);
    for (size_t i = 0; i < SQL_COUNT; i++)
        free(store->texts[i]);
    free(store);
}

void store_close_variable(struct store **store)
{
    store_close(*store);
}

static struct pollfd wanted(const struct store *store)
{
    if (store->dial)
        return (struct pollfd){.fd = dial_fd(store->dial), .events = POLLIN};
    return (struct pollfd){.fd = PQsocket(store->connection),
                           .events = store->unflushed ? POLLIN | POLLOUT : POLLIN};
}

static int advance_connection(struct store *store, struct error *err)
{
    if (store->connection)
        return 1;
    if (!store->dial)
        return FAIL(err, "cannot connect to PostgreSQL: out of threads or descriptors");
    if (!(store->connection = dial_finish(store->dial)))
        return 0;
    store->dial = NULL;
    PQsetNoticeReceiver(store->connection, on_notice, store);
    if (PQstatus(store->connection) != CONNECTION_OK ||
        PQsetnonblocking(store->connection, 1) != 0 || !PQenterPipelineMode(store->connection))
        return dial_explain(store->connection, "cannot connect to PostgreSQL", err);
    return 1;
}

static bool send_statement(PGconn *connection, const char *name, const struct rows *statement)
{
    const char *values[PARAMS_MAX];
    int durations[PARAMS_MAX];

    for (int i = 0; i < statement->param_count; i++) {
        assert(statement->values[i].size <= INT32_MAX);
        values[i] = statement->values[i].data;
        durations[i] = (int)statement->values[i].size;
    }
    return PQsendQueryPrepared(connection, name, statement->param_count, values, durations,
                               statement->formats, 0);
}

static bool send_batch(struct store *store)
{
    bool asked[SQL_COUNT] = {0};
    char name[16];

    EACH (entry, store->batch->statements) {
        struct rows *statement = *entry;

        TEXT_FORMAT(name, "q%d", (int)statement->query);
        statement->preparing = !store->prepared[statement->query] && !asked[statement->query];
        asked[statement->query] = true;
        if (statement->preparing &&
            !PQsendPrepare(store->connection, name, store->texts[statement->query], 0, NULL))
            return false;
        if (!send_statement(store->connection, name, statement))
            return false;
    }
    return PQpipelineSync(store->connection);
}

static void keep_failure(struct store *store, const PGresult *result, const char *query_text)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *cause = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const char *name = query_text + strlen(NAME_MARK);
    const bool bad_data = state && (text_starts_with(state, "22") || text_starts_with(state, "23"));

    store->failed = true;
    /* A prepared statement is there twice or gone, or the search path is. */
    if (text_equal(state, "42P05") || text_equal(state, "26000") ||
        (store->knows_schema && text_equal(state, "42P01"))) {
        error_set(&store->failure, ERROR_FAILED,
                  "PostgreSQL: %s; it seems that " STORE_POOLER_ADVICE, cause);
        return;
    }
    error_set(&store->failure,
              bad_data                     ? ERROR_DATA
              : text_equal(state, "42P01") ? ERROR_NOT_FOUND
                                           : ERROR_FAILED,
              "PostgreSQL: %s (in %.*s)", cause ? cause : "the connection was lost",
              (int)strcspn(name, "\n"), name);
}

static void take_result(struct store *store, PGresult *result)
{
    const ExecStatusType status = PQresultStatus(result);
    const bool good = status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK;
    const bool expected = store->answered < store->batch->statements.count;
    struct rows *statement = expected ? store->batch->statements.items[store->answered] : NULL;

    /* An error after the last statement is that of the implicit commit. */
    if (!good && !store->failed)
        keep_failure(store, result, store->texts[statement ? statement->query : SQL_COMMIT]);
    if (statement && !statement->preparing) {
        store->knows_schema |= good && statement->query == SQL_SCHEMA_VERSION;
        statement->result = result;
        store->answered++;
        return;
    }
    if (statement) {
        store->prepared[statement->query] = good;
        statement->preparing = false;
    }
    PQclear(result);
}

/* Returns whether the batch's last answer has come. */
static bool take_results(struct store *store)
{
    while (!PQisBusy(store->connection) && PQstatus(store->connection) == CONNECTION_OK) {
        PGresult *result = PQgetResult(store->connection);

        if (result && PQresultStatus(result) == PGRES_PIPELINE_SYNC) {
            PQclear(result);
            return true;
        }
        if (result)
            take_result(store, result);
    }
    return false;
}

static int advance(struct store *store, struct error *err)
{
    const int connected = advance_connection(store, err);

    if (connected <= 0)
        return connected;
    if (store->batch && !store->sent && !send_batch(store))
        return dial_explain(store->connection, "lost the connection to PostgreSQL", err);
    store->sent = true;

    const int flushed = PQflush(store->connection);
    store->unflushed = flushed > 0;
    if (flushed < 0 || !PQconsumeInput(store->connection))
        return dial_explain(store->connection, "lost the connection to PostgreSQL", err);

    const bool done = !store->batch || take_results(store);
    for (PGnotify *notice; (notice = PQnotifies(store->connection)); PQfreemem(notice))
        store->news = store->news != NOTIFIED_OF_ACTS && text_equal(notice->extra, "jobs")
                          ? NOTIFIED_OF_JOBS
                          : NOTIFIED_OF_ACTS;
    if (PQstatus(store->connection) != CONNECTION_OK)
        return dial_explain(store->connection, "lost the connection to PostgreSQL", err);
    if (done && store->batch && store->failed) {
        *err = store->failure;
        return -1;
    }
    return done;
}

void store_submit(struct store *store, struct batch *batch)
{
    assert(!store->batch);
    store->batch = batch;
    store->sent = false;
    store->answered = 0;
    store->failed = false;
}

int store_poll(struct store *store, struct error *err)
{
    const int result = advance(store, err);

    if (result != 0)
        store->batch = NULL;
    return result;
}

void store_watch(const struct store *store, struct loop *loop)
{
    loop_watch(loop, wanted(store).fd, wanted(store).events);
}

enum notified store_notified(struct store *store)
{
    const enum notified news = store->news;

    store->news = NOTIFIED_OF_NOTHING;
    return news;
}

static int decode_batch(const struct store *store, const struct batch *batch, struct error *err)
{
    EACH (entry, batch->statements) {
        const struct rows *rows = *entry;
        const char *name = store->texts[rows->query] + strlen(NAME_MARK);

        if (rows->destination.fields && fields_decode(rows, &rows->destination, err) < 0)
            return FAIL_WRAP(err, "cannot read the answer to the query %.*s",
                             (int)strcspn(name, "\n"), name);
    }
    return 0;
}

int store_run(struct store *store, struct batch *batch, struct error *err)
{
    int result;

    store_submit(store, batch);
    while ((result = store_poll(store, err)) == 0) {
        struct pollfd socket = wanted(store);

        (void)poll(&socket, 1, 1000);
    }
    return result < 0 ? -1 : decode_batch(store, batch, err);
}

int store_read_params(struct store *store, struct destination to, enum query query,
                      const struct param *params, struct error *err)
{
    AUTO_BATCH(batch);
    const struct rows *rows = batch_decode_later(batch_add_params(batch, query, params), to);

    return store_run(store, batch, err) < 0 ? -1 : (int)rows_count(rows);
}
