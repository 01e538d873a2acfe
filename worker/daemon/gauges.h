/* How the worker fares, for Prometheus and for people. docs/worker.md lists the metrics. */
#pragma once

#include "common/service/metrics.h"
#include "worker/daemon/worker.h"
#include "worker/uplink/result_sender.h"

void gauges_write(const struct workshop *workshop, const struct courier *courier,
                  struct metrics *metrics);

/* Appends a line. True when it has a coordinator, and a slot that takes jobs. */
bool gauges_summarize(const struct workshop *workshop, struct buffer *words);
