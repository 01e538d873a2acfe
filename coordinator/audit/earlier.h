/* Holds an export against an earlier one. Reruns are append-only: a record never loses one, nor
 * does one change its verdict or count again. */
#pragma once

#include "coordinator/audit/audit.h"

/* Adds a problem for each such change. Fails only when the earlier export cannot be read. */
MUST_CHECK int earlier_compare(struct audit *audit, const char *folder, struct error *err);
