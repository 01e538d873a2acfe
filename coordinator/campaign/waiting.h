/* What work that needs a certain slot is waiting for. */
#pragma once

#include "coordinator/evidence/level.h"

/* `slots` is the rows of SQL_SLOTS_ONLINE; `unlike` may be NULL. Returns NULL when one of them
 * fits, and otherwise what the nearest one lacks, for the caller to free. */
char *waiting_reason(const json_t *slots, const struct need *need, const struct witness *unlike);
