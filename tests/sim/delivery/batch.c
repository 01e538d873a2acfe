/* The double of batch.h and schema.h. */
#include "coordinator/store/schema.h"
#include "tests/sim/delivery/database.h"
#include "tests/sim/delivery/fixtures.h"

struct batch *batch_new(void)
{
    return xcalloc(1, sizeof(struct batch));
}

void batch_destroy(struct batch *batch)
{
    if (!batch)
        return;
    EACH (statement, batch->statements) {
        tables_release((*statement)->snapshot);
        json_decref((*statement)->lists[0]);
        json_decref((*statement)->lists[1]);
        free((*statement)->change);
        free(*statement);
    }
    free(batch->statements.items);
    free(batch);
}

const struct rows *batch_add_params(struct batch *batch, enum query query,
                                    const struct param *params)
{
    struct rows *statement = xcalloc(1, sizeof(*statement));

    statement->query = query;
    statement->number = params[0].integer;
    for (size_t i = 0; i < COUNT_OF(statement->lists) && params[i].type == PARAM_JSON; i++)
        statement->lists[i] = json_incref((json_t *)params[i].data);
    if (query == SQL_PROGRESS_ADD)
        statement->change = change_started(statement->number);
    if (query == SQL_WORKER_JOINED)
        statement->change = change_joined(statement->number, params[4].data);
    *LIST_ADD(&batch->statements) = statement;
    return statement;
}

void batch_add_row_params(struct batch *batch, enum query query, const struct param *params)
{
    batch_add_params(batch, query, params);
}

bool rows_came(const struct rows *rows)
{
    return rows->count > 0;
}

size_t rows_count(const struct rows *rows)
{
    return rows->count;
}

/* The daemon's own code reads the clock, one text and one number from a statement, at most. */
const char *rows_text(const struct rows *rows, size_t row, const char *column)
{
    (void)rows, (void)row;
    return text_equal(column, "salt") ? fixtures.salt.text : NULL;
}

int64_t rows_integer(const struct rows *rows, size_t row, const char *column)
{
    (void)row;
    if (text_equal(column, "now_us"))
        return 1000 * rows->at_ms;
    return text_equal(column, "renewed_us") ? 1000 * rows->renewed_ms : rows->answer;
}

void rows_bytes(const struct rows *rows, size_t row, const char *column, struct buffer *bytes)
{
    (void)rows, (void)row, (void)column;
    buffer_puts(bytes, "a part");
}

const struct rows *schema_ask(struct batch *batch)
{
    return batch_add(batch, SQL_SCHEMA_VERSION);
}

int schema_check(const struct rows *rows, struct error *err)
{
    (void)rows, (void)err;
    return 0;
}

void schema_explain_failure(struct error *err)
{
    (void)err;
}
