/* Which of the database's workers an export's keys belong to. */
#pragma once

#include "coordinator/recovery/recovery.h"

MUST_CHECK int recovery_find_workers(struct recovery *recovery, struct error *err);

/* The id of the worker whom the export calls so; 0 until they have been found. */
int64_t *recovery_worker(struct recovery *recovery, const char *name);
