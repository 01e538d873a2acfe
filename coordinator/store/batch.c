#include "coordinator/store/batch.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "common/json/json_fast.h"
#include "coordinator/store/statement.h"

struct batch *batch_new(void)
{
    return xcalloc(1, sizeof(struct batch));
}

void batch_destroy(struct batch *batch)
{
    if (!batch)
        return;
    EACH (statement, batch->statements) {
        for (int i = 0; i < (*statement)->param_count; i++)
            buffer_free(&(*statement)->values[i]);
        PQclear((*statement)->result);
        free(*statement);
    }
    free(batch->statements.items);
    free(batch);
}

void batch_destroy_variable(struct batch **batch)
{
    batch_destroy(*batch);
}

static void write_param(const struct param *param, struct buffer *value)
{
    if (param->type == PARAM_INTEGER)
        buffer_printf(value, "%" PRId64, param->integer);
    else if (param->type == PARAM_NUMBER)
        buffer_printf(value, "%.17g", param->number);
    else if (param->type == PARAM_BYTES)
        buffer_append(value, param->data, param->size);
    else if (param->type == PARAM_JSON)
        json_doc_canonical(param->data, value);
    else if (param->data)
        buffer_puts(value, param->data);
}

const struct rows *batch_add_params(struct batch *batch, enum query query,
                                    const struct param *params)
{
    struct rows *statement = xcalloc(1, sizeof(*statement));

    statement->query = query;
    for (; params->type != PARAM_END; params++) {
        const int i = statement->param_count++;

        assert(i < PARAMS_MAX);
        write_param(params, &statement->values[i]);
        statement->formats[i] = params->type == PARAM_BYTES;
    }
    *LIST_ADD(&batch->statements) = statement;
    return statement;
}

const struct rows *batch_decode_later(const struct rows *rows, struct destination to)
{
    ((struct rows *)rows)->destination = to;
    return rows;
}

bool rows_came(const struct rows *rows)
{
    return PQresultStatus(rows->result) == PGRES_TUPLES_OK;
}

size_t rows_count(const struct rows *rows)
{
    assert(rows->result);
    return (size_t)PQntuples(rows->result);
}

int rows_column(const struct rows *rows, const char *name)
{
    int field = PQnfields(rows->result) - 1;

    while (field >= 0 && strcmp(PQfname(rows->result, field), name) != 0)
        field--;
    return field;
}

const char *rows_text(const struct rows *rows, size_t row, const char *column)
{
    const int field = rows_column(rows, column);

    assert(field >= 0 && row < rows_count(rows));
    return PQgetisnull(rows->result, (int)row, field) ? NULL
                                                      : PQgetvalue(rows->result, (int)row, field);
}

void rows_cells(const struct rows *rows, size_t row, const char **cells, size_t count)
{
    assert(row < rows_count(rows) && count == (size_t)PQnfields(rows->result));
    for (int field = 0; field < (int)count; field++) {
        const char *text = PQgetvalue(rows->result, (int)row, field);

        cells[field] = *text || !PQgetisnull(rows->result, (int)row, field) ? text : NULL;
    }
}

int64_t rows_integer(const struct rows *rows, size_t row, const char *column)
{
    const char *text = rows_text(rows, row, column);

    return text ? strtoll(text, NULL, 10) : 0;
}

double rows_number(const struct rows *rows, size_t row, const char *column)
{
    const char *text = rows_text(rows, row, column);

    return text ? strtod(text, NULL) : 0;
}

bool rows_flag(const struct rows *rows, size_t row, const char *column)
{
    return text_equal(rows_text(rows, row, column), "t");
}

struct digest rows_digest(const struct rows *rows, size_t row, const char *column)
{
    return digest_from_text(rows_text(rows, row, column));
}

void rows_bytes(const struct rows *rows, size_t row, const char *column, struct buffer *bytes)
{
    const char *text = rows_text(rows, row, column);
    size_t size = 0;
    unsigned char *data = PQunescapeBytea((const unsigned char *)(text ? text : ""), &size);

    if (!data)
        abort();
    buffer_append(bytes, data, size);
    PQfreemem(data);
}

json_t *rows_json(const struct rows *rows, size_t row, const char *column)
{
    const char *text = rows_text(rows, row, column);
    json_t *plain =
        text ? json_fast_document(&(struct json_fast){text, text + strlen(text)}) : NULL;

    return plain || !text ? plain
                          : json_loads(text, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, NULL);
}
