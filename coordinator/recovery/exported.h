/* The reruns of an export, and their rounds. */
#pragma once

#include "coordinator/recovery/recovery.h"

MUST_CHECK int exported_store_rerun(struct recovery *recovery, const struct finding *finding,
                                    struct error *err);

/* These two are for after all of them. `id` is the export's. */
struct recovered_rerun exported_stored_as(struct recovery *recovery, int64_t id);
MUST_CHECK int exported_store_pairings(struct recovery *recovery, struct error *err);
