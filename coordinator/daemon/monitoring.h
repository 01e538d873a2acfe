/* What a coordinator says about itself, all from memory. The context is a struct leader. */
#pragma once

#include "common/service/metrics.h"
#include "coordinator/daemon/leader.h"

void monitoring_write_metrics(void *context, struct metrics *metrics);

/* Appends one line. A standby is healthy. None is without the database, or while results
 * cannot be stored. */
bool monitoring_describe(void *context, struct buffer *words);
