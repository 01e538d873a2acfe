/* Derives every stored level anew, after an upgrade has changed the rules of evidence. */
#pragma once

#include "coordinator/store/store.h"

/* Inside the upgrade's transaction. Each change gets its event, and is counted. */
MUST_CHECK int rederive_levels(struct store *store, int64_t *changed, struct error *err);
