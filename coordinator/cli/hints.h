/* What to tell an operator who named something that is not there. */
#pragma once

#include "coordinator/catalog/catalog.h"

/* Sets the error for a campaign that does not exist, with the nearest name. Returns -1. */
int hint_no_campaign(struct store *store, const char *name, struct error *err);

/* The same for a worker. */
int hint_no_worker(struct store *store, const char *name, struct error *err);

/* Adds the nearest record's name, if one is near, to the error of a look-up. Returns -1. */
int hint_record(struct store *store, const char *text, struct error *err);

/* Says on standard error which values of a selection match nothing, with the nearest that do, or
 * else which selector emptied it. `selected` is how many records it has given. */
MUST_CHECK int hint_selection(struct catalog *catalog, const struct selection *selection,
                              size_t selected, struct error *err);
void hint_none_runnable(size_t selected);
