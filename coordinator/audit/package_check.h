/* Whether the package that a rerun names is the record's. A worker signs the binding that it is
 * told, so only the package itself can show that. */
#pragma once

#include "coordinator/audit/audit.h"

/* Checks as much as the export holds. On failure the finding's path is the file at fault. */
MUST_CHECK int package_check_rerun(struct audit *audit, struct finding *finding, struct error *err);
