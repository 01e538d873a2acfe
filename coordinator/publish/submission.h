/* A rerun as an entry of a KernelIndex submission bundle. The bundle holds runs only: KernelIndex
 * finds their implementations and workloads in its catalog, where the originals are. */
#pragma once

#include "coordinator/audit/audit.h"

/* No source may have this harness, or reruns would be rerun. */
#define SUBMISSION_HARNESS "Reprise rerun"

/* Adds the rerun, whose envelope was opened, to the audit's runs, and the run's digest to a list
 * with commas. */
MUST_CHECK int submission_add(struct audit *audit, const struct finding *finding,
                              struct buffer *digests, struct error *err);
