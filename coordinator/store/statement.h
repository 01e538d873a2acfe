/* A batch's insides, which only this module sees. */
#pragma once

#include <libpq-fe.h>

#include "coordinator/store/batch.h"

/* From PostgreSQL's pg_type, where they never change. */
enum {
    TYPE_BOOL = 16,
    TYPE_BYTEA = 17,
    TYPE_INT8 = 20,
    TYPE_TEXT = 25,
    TYPE_FLOAT8 = 701,
    TYPE_TIMESTAMPTZ = 1184,
};

enum {
    PARAMS_MAX = 23
};

/* One statement, and then its result. */
struct rows {
    enum query query;
    int param_count;
    uint32_t row_count;               /* From batch_add_row(). */
    struct buffer values[PARAMS_MAX]; /* One without data is null. */
    int formats[PARAMS_MAX];
    bool preparing; /* The server's next answer is about preparing the query. */
    PGresult *result;
    struct destination destination; /* Or zeroed. */
};

struct batch {
    LIST(struct rows *) statements;
};

int rows_column(const struct rows *rows, const char *name); /* Its place, or -1. */

/* Adds an element to an array in binary form, which may be empty. NULL is SQL's null. */
void array_append(struct buffer *array, uint32_t type, const void *data, size_t size);
