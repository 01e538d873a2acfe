/* Writes down which reruns form the rounds of each paired group. */
#pragma once

#include "coordinator/export/privacy.h"
#include "coordinator/store/store.h"

/* For the pairings whose records are all in the list of digests. Without any, it writes no file. */
MUST_CHECK int export_pairings(struct store *store, const json_t *records,
                               const struct privacy *privacy, const char *folder,
                               struct error *err);
