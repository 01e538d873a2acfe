/* What `explain` and the report both say of a record. */
#pragma once

#include "coordinator/catalog/catalog.h"

/* A new object with its run_digest, name, title, source, operation, hardware, observed_on,
 * claimed_ns, evidence_level and disputed. What is not known is null. */
json_t *record_summary(const struct record *record);
