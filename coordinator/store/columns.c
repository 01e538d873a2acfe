/* Rows that travel as one array for each column, in PostgreSQL's binary form. */
#include <assert.h>
#include <endian.h>
#include <string.h>

#include "coordinator/store/statement.h"

enum {
    /* PostgreSQL copies a statement's values several times, which is cheap while they fit a cache.
     */
    STATEMENT_BYTES = 256 << 10
};

struct array_head {
    uint32_t dimensions;
    uint32_t has_null; /* The server finds that out itself. */
    uint32_t type;
    uint32_t count;
    uint32_t lower_bound;
};

static uint32_t type_of(const struct param *param)
{
    return param->type == PARAM_INTEGER  ? TYPE_INT8
           : param->type == PARAM_NUMBER ? TYPE_FLOAT8
           : param->type == PARAM_BYTES  ? TYPE_BYTEA
                                         : TYPE_TEXT;
}

static void append_element(struct buffer *array, const void *data, size_t size)
{
    const uint32_t length = htobe32(data ? (uint32_t)size : UINT32_MAX);

    buffer_append(array, &length, sizeof(length));
    buffer_append(array, data, size);
}

static void append_param(struct buffer *array, const struct param *param)
{
    AUTO_FREE char *json = param->type == PARAM_JSON ? doc_canonical_text(param->data) : NULL;
    const char *text = json ? json : param->data;
    uint64_t bits = (uint64_t)param->integer;

    if (param->type == PARAM_NUMBER)
        memcpy(&bits, &param->number, sizeof(bits));
    bits = htobe64(bits);
    if (param->type == PARAM_INTEGER || param->type == PARAM_NUMBER)
        append_element(array, &bits, sizeof(bits));
    else if (param->type == PARAM_BYTES)
        append_element(array, param->data ? param->data : "", param->size);
    else
        append_element(array, text, text ? strlen(text) : 0);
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
        const struct array_head head = {htobe32(1), 0, htobe32(type_of(&params[i])),
                                        htobe32(statement->row_count), htobe32(1)};

        assert(i < PARAMS_MAX);
        if (array->size == 0) {
            buffer_append(array, &head, sizeof(head));
            statement->formats[statement->param_count++] = 1;
        }
        memcpy(array->data, &head, sizeof(head));
        append_param(array, &params[i]);
    }
}
