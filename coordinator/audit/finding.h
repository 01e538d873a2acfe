/* Opens one rerun of an export, and judges it again. */
#pragma once

#include "coordinator/audit/audit.h"

/* Fills in a finding that has its first three fields. On failure its path is the file at fault.
 * The caller frees its rerun either way. */
MUST_CHECK int finding_make(struct audit *audit, struct finding *finding, struct error *err);

/* When it ran, as far as is known: by its worker's clock, unless that was wrong. */
const char *finding_time(const struct finding *finding);
