/* The measured order of a campaign's paired groups, for its report. */
#pragma once

#include "coordinator/store/store.h"

/* A new list with a ranking_encode() and a `group` for each, or NULL on failure. */
json_t *boards_read(struct store *store, const char *campaign, struct error *err);
