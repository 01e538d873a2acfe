/* The embedded, numbered migrations. */
#pragma once

#include "coordinator/store/store.h"

int schema_version(void);

/* Makes the three roles unless they exist; the first migration does too, if its user may. */
const char *schema_roles_script(void);

/* Applies the migrations that the database lacks, in a transaction that it leaves open for
 * upgrade_database(). Returns how many. With any to apply, it fails while a coordinator leads. */
MUST_CHECK int schema_migrate(struct store *store, struct error *err);

/* Keeps coordinators from leading until the transaction ends, or fails if one does. */
MUST_CHECK int schema_exclude_leader(struct store *store, const char *command, struct error *err);

/* Adds what every session starts with. Give the rows, or the batch's error, to what follows. */
const struct rows *schema_ask(struct batch *batch);
MUST_CHECK int schema_check(const struct rows *rows, struct error *err);
void schema_explain_failure(struct error *err);

/* Connects and waits, for a command. Refuses a database whose schema is not this program's. */
struct store *schema_connect(const char *url, struct error *err);
