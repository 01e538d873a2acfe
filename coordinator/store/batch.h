/* A batch: named queries that travel together and, unless they say BEGIN, share one transaction. */
#pragma once

#include "coordinator/store/fields.h"
#include "query_names.h"

struct batch;
struct rows;

enum param_type {
    PARAM_END,
    PARAM_TEXT,
    PARAM_INTEGER,
    PARAM_NUMBER,
    PARAM_BYTES,
    PARAM_JSON
};

struct param {
    enum param_type type;
    const void *data;
    size_t size;
    int64_t integer;
    double number;
};

/* A NULL text is SQL's null. */
#define P_TEXT(text) ((struct param){PARAM_TEXT, .data = (const char *){text}})
#define P_FLAG(flag) P_TEXT((flag) ? "true" : "false")
#define P_INTEGER(value) ((struct param){PARAM_INTEGER, .integer = (int64_t)(value)})
#define P_NUMBER(value) ((struct param){PARAM_NUMBER, .number = (value)})
#define P_BYTES(bytes, count) ((struct param){PARAM_BYTES, .data = (bytes), .size = (count)})
#define P_JSON(value) ((struct param){PARAM_JSON, .data = (const json_t *){value}})
#define PARAMS(...) ((const struct param[]){__VA_ARGS__, {PARAM_END}})

struct batch *batch_new(void);
void batch_destroy(struct batch *batch); /* Accepts NULL. */
void batch_destroy_variable(struct batch **batch);
#define AUTO_BATCH(name) AUTO(batch_destroy_variable) struct batch *(name) = batch_new()

/* batch_add(batch, SQL_X, P_TEXT(a), ...) copies the parameters. The rows belong to the batch,
 * and can be read once it has succeeded. */
#define batch_add(batch, ...) BATCH_ADD(batch, __VA_ARGS__, {PARAM_END})
#define BATCH_ADD(batch, query, ...) batch_add_params(batch, query, (struct param[]){__VA_ARGS__})
const struct rows *batch_add_params(struct batch *batch, enum query query,
                                    const struct param *params);

/* batch_read(batch, ALL_ROWS(...), SQL_X, P_TEXT(a), ...) also has store_run() decode the rows. */
#define batch_read(batch, to, ...) batch_decode_later(batch_add(batch, __VA_ARGS__), to)
const struct rows *batch_decode_later(const struct rows *rows, struct destination to);

/* Adds a row to the batch's last statement, or to a new one if that has another query or is full.
 * The query takes each column as an array: of bigint, float8, bytea, or text for all else. */
#define batch_add_row(batch, query, ...) \
    batch_add_row_params(batch, query, (struct param[]){__VA_ARGS__, {PARAM_END}})
void batch_add_row_params(struct batch *batch, enum query query, const struct param *params);

/* Whether the query was answered, even if its batch failed after that. */
bool rows_came(const struct rows *rows);

/* A null reads as NULL, 0 or false. Naming a column that the query lacks is our bug. */
size_t rows_count(const struct rows *rows);
const char *rows_text(const struct rows *rows, size_t row, const char *column);
int64_t rows_integer(const struct rows *rows, size_t row, const char *column);
double rows_number(const struct rows *rows, size_t row, const char *column);
bool rows_flag(const struct rows *rows, size_t row, const char *column);
struct digest rows_digest(const struct rows *rows, size_t row, const char *column);
void rows_bytes(const struct rows *rows, size_t row, const char *column, struct buffer *bytes);

/* All `count` columns of a row as texts, in the query's order. */
void rows_cells(const struct rows *rows, size_t row, const char **cells, size_t count);

json_t *rows_json(const struct rows *rows, size_t row, const char *column); /* A new value. */
