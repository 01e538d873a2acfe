/* How the worker fares, for Prometheus and for people. docs/reference/worker.md lists the metrics.
 */
#pragma once

#include "common/service/metrics.h"
#include "worker/daemon/worker.h"
#include "worker/uplink/result_sender.h"

void gauges_write(const struct worker *worker, const struct result_sender *sender,
                  struct metrics *metrics);

/* Appends a line. True when it has a coordinator, and a slot that takes jobs. */
bool gauges_summarize(const struct worker *worker, struct buffer *words);
