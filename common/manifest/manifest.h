/* KernelIndex manifests: strict validation, normalization and digests. */
#pragma once

#include "common/json/json_doc.h"
#include "common/manifest/run_status.h"

#define MANIFEST_API_VERSION "kernelindex.dev/v1alpha1"

enum {
    MANIFEST_BYTES_MAX = 1 << 20
};

enum manifest_kind {
    MANIFEST_PROJECT,
    MANIFEST_OPERATION,
    MANIFEST_CASE,
    MANIFEST_SUITE,
    MANIFEST_IMPLEMENTATION,
    MANIFEST_PROTOCOL,
    MANIFEST_ENVIRONMENT,
    MANIFEST_RUN,
};

extern const char *const manifest_kind_names[];

/* A view of a valid document, which it borrows. */
struct manifest {
    enum manifest_kind kind;
    struct digest digest;
    const char *name;
    json_t *document;
    json_t *spec;
};

/* Validates the document, normalizes it in place and computes its digest. Errors start with the
 * path of the bad value below root, which may be "". */
MUST_CHECK int manifest_check(json_t *document, const char *root, struct manifest *manifest,
                              struct error *err);

/* A new, unchecked document. The name is bent into what manifests allow; title may be NULL. */
json_t *manifest_make_take(enum manifest_kind kind, const char *name, const char *title,
                           json_t *spec);

/* The latency that a run's spec claims, or 0 when it claims none. */
double manifest_claim_ns(const json_t *run_spec);

/* KernelIndex's comparisonKey, as SQL's comparison_key() has it too. Empty without the workload. */
struct digest manifest_comparison_key(const json_t *run_spec, const json_t *workload_spec);

bool manifest_has_raw_evidence(const json_t *run_spec);
