/* A column of many rows as one parameter: an SQL array in PostgreSQL's binary form. */
#pragma once

#include "coordinator/store/batch.h"

/* Empty when zeroed. It holds texts or integers, and not both. */
struct array {
    struct buffer bytes;
};

void array_add_text(struct array *array, const char *text); /* NULL is SQL's null. */
void array_add_integer(struct array *array, int64_t value);

/* The array as a text[] or a bigint[]. The parameter borrows it. */
struct param array_texts(struct array *array);
struct param array_integers(struct array *array);

void array_free(struct array *array);
