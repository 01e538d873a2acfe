/* Reruns from a worker's folder, whose orders the database has lost. No seal is checked here, and
 * their worker may have chosen the records itself, so only what speaks against a record counts. */
#pragma once

#include "coordinator/recovery/recovery.h"

/* The path is a copy of `vetoes` or `spool`, a folder of such, or one of their files. */
MUST_CHECK int spooled_store(struct recovery *recovery, const char *path, struct error *err);
