/* An operator's admission of a worker. */
#pragma once

#include "coordinator/store/store.h"

/* `identity` is what `reprise-worker init` prints. Approving it again only sets its hardware,
 * and with `unsandboxed` lets its reruns count without a sandbox, for good. */
MUST_CHECK int approval_store(struct store *store, json_t *identity, bool unsandboxed,
                              const char *actor, struct error *err);
