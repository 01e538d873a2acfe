/* Hardware as an operator names it: `b200` is NVIDIA B200, as it is for the selector. */
#pragma once

#include "coordinator/store/store.h"

/* A row of SQL_PRODUCTS_LIST. */
struct product {
    const char *product;
    struct strings devices;
};

extern const struct field product_fields[];

/* Adds the products of the table and of the catalog's records. With `devices`, also the table's
 * device names. */
MUST_CHECK int product_list(struct store *store, bool devices, struct strings *names,
                            struct error *err);

/* The name that the word stands for, in any case and with or without its maker; it is borrowed from
 * the list. Otherwise NULL, and err has the nearest. */
const char *product_find(const char *word, const struct strings *names, struct error *err);
