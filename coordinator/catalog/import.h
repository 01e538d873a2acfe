/* Stores the manifests of a file or a reply: all of them, or none. */
#pragma once

#include "coordinator/import/intake.h"
#include "coordinator/store/store.h"

struct import_counts {
    int64_t manifests;
    int64_t records;
    int64_t new_manifests;
    int64_t new_records;
    int64_t skipped_rows;
    int64_t own_reruns; /* That KernelIndex lists as runs. They are no records, and not stored. */
};

/* Errors name the source. The store can be used again after one. */
MUST_CHECK int import_source(struct store *store, const struct intake_source *source,
                             struct import_counts *counts, struct error *err);
