/* What an audit cannot check, and takes on the operator's word. */
#pragma once

#include "coordinator/audit/audit.h"

/* What holds of any export. keys_path is the auditor's file, or NULL. */
void assumptions_of_export(struct audit *audit, const char *keys_path);

/* Returns whether the rerun would not count but for a vouch, an added device name or a name that
 * chose its profile. */
bool assumptions_of_rerun(struct audit *audit, const struct finding *finding);
