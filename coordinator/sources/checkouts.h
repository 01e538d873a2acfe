/* The table of the checkouts that `package add` knows: one row for each source that has one. */
#pragma once

#include "coordinator/sources/checkout_import.h"

struct checkout_layout {
    bool (*is_at)(const char *root);
    /* Adds every package that binds to a record. */
    int (*import)(struct checkout_import *checkout, struct error *err);
    /* Reads one solution, with its problem unless that is a task, which a record's date chooses. */
    int (*read_package)(const char *root, const char *solution_file, struct package_folder *package,
                        bool *edited, struct error *err);
};

const struct checkout_layout *checkouts_find(const char *root); /* Or NULL. */

/* Adds the checkout at its root, in one transaction. The store can be used again after a failure.
 */
MUST_CHECK int checkouts_import(struct checkout_import *checkout, struct error *err);
