/* CUPTI's records of what ran on the GPU. A process has at most one trace. */
#pragma once

#include <stdbool.h>

#include "worker/timing/cuda/gpu.h"
#include "worker/timing/span.h"

/* Whether a CUPTI can be loaded; and, once the driver has started, whether one works with it. */
MUST_CHECK int trace_check_installed(struct error *err);
MUST_CHECK int trace_check_available(struct error *err);

/* Records kernels, copies and memsets from now on. with_api records the runtime's and the driver's
 * calls too, which adds their cost between launches. The caller stops the trace either way. */
MUST_CHECK int trace_start(struct gpu *gpu, bool with_api, struct error *err);
void trace_stop(void);

/* From the first until the second, CUPTI is out of the driver's way, so that another timer bears no
 * cost, and none of the calls below may be made. The GPU is idle for both. Each may be repeated. */
MUST_CHECK int trace_detach(struct error *err);
MUST_CHECK int trace_attach(struct gpu *gpu, struct error *err);

/* The GPU is idle for all of these, and each fails if a record was lost. trace_clear() forgets the
 * records so far. The next two are span_measure() and span_audit() over those since, and forget
 * them too. The last counts the kernels since. */
MUST_CHECK int trace_clear(struct error *err);
MUST_CHECK int trace_span(size_t prepared, int64_t *span_ns, struct error *err);
MUST_CHECK int trace_audit(size_t prepared, int64_t *span_ns, enum escape *escape,
                           struct error *err);
MUST_CHECK int trace_count_kernels(size_t *count, struct error *err);
