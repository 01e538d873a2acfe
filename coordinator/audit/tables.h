/* The rows of an export's two tables: one for each rerun, and one for each record. */
#pragma once

#include "coordinator/audit/audit.h"

/* Each of these returns a new object. */
json_t *tables_verdict_row(const struct finding *finding);
typedef json_t *table_row(const struct audit *audit, size_t place);
table_row tables_verdict_at, tables_level_at, tables_order_at;

/* A document comes back with the same order of keys, and the same types of numbers. */
size_t tables_shelve(struct shelf *shelf, const json_t *document);
json_t *tables_take(const struct shelf *shelf, size_t place);
