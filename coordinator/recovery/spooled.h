/* Results from a worker's spool whose orders the database has lost, and no seal shows to be ours.
 * Their worker may have chosen the records itself, so only what speaks against a record counts. */
#pragma once

#include "coordinator/recovery/recovery.h"

/* The path is a spool, its folder `refused`, or a file of either. */
MUST_CHECK int spooled_store(struct recovery *recovery, const char *path, struct error *err);
