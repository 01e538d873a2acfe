/* Rows that travel as one array for each column, in PostgreSQL's binary form. */
#include <assert.h>
#include <endian.h>
#include <string.h>

#include "coordinator/store/statement.h"

enum {
    /* PostgreSQL copies a statement's values several times, which is cheap while they fit a cache.
     */
    STATEMENT_BYTES = 1 << 20
};

static uint32_t type_of(const struct param *param)
{
    return param->type == PARAM_INTEGER  ? TYPE_INT8
           : param->type == PARAM_NUMBER ? TYPE_FLOAT8
           : param->type == PARAM_BYTES  ? TYPE_BYTEA
                                         : TYPE_TEXT;
}

static void append_param(struct buffer *array, const struct param *param)
{
    AUTO_FREE char *json = param->type == PARAM_JSON ? json_doc_canonical_text(param->data) : NULL;
    const char *text = json ? json : param->data;
    uint64_t bits = (uint64_t)param->integer;

    if (param->type == PARAM_NUMBER)
        memcpy(&bits, &param->number, sizeof(bits));
    bits = htobe64(bits);
    if (param->type == PARAM_INTEGER || param->type == PARAM_NUMBER)
        array_append(array, type_of(param), &bits, sizeof(bits));
    else if (param->type == PARAM_BYTES)
        array_append(array, type_of(param), param->data ? param->data : "", param->size);
    else
        array_append(array, type_of(param), text, text ? strlen(text) : 0);
}

static bool takes_more(const struct rows *statement, enum query query)
{
    size_t bytes = 0;

    for (int i = 0; i < statement->param_count; i++)
        bytes += statement->values[i].size;
    return statement->query == query && statement->row_count > 0 && bytes < STATEMENT_BYTES;
}

void batch_add_row_params(struct batch *batch, enum query query, const struct param *params)
{
    const size_t count = batch->statements.count;

    if (count == 0 || !takes_more(batch->statements.items[count - 1], query))
        batch_add(batch, query);

    struct rows *statement = batch->statements.items[batch->statements.count - 1];
    statement->row_count++;
    for (int i = 0; params[i].type != PARAM_END; i++) {
        struct buffer *array = &statement->values[i];

        assert(i < PARAMS_MAX);
        if (array->size == 0)
            statement->formats[statement->param_count++] = 1;
        append_param(array, &params[i]);
    }
}
