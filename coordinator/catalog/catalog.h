/* A command's view of the stored catalog. It reads each manifest and package once, and owns all
 * that it returns. */
#pragma once

#include "coordinator/binding/candidate.h"
#include "coordinator/catalog/memo.h"
#include "coordinator/evidence/level.h"
#include "coordinator/sources/protocols.h"
#include "coordinator/store/store.h"

/* What is not known is NULL, or 0. */
struct record {
    const char *digest;
    const char *name;
    const char *title;
    const char *source;
    const char *status;
    const char *withdrawn; /* "retracted" or "superseded" */
    double claimed_ns;
    const char *group;    /* KernelIndex's comparisonKey. */
    int64_t claimed_rank; /* In its group, from 1. */
    double latency_ms;    /* As its source gave it. */
    double reference_ms;
    const char *hardware;
    const char *operation; /* The source's name for it, else its manifest's. */
    char observed_on[sizeof("YYYY-MM-DD")];
    char observed_at[sizeof("YYYY-MM-DDTHH:MM:SSZ")];
    bool is_rerun; /* One that Reprise exported, and that was imported again. */
    enum level level;
    bool disputed;
    struct record_code code;
    const char *operation_digest;
    const char *implementation_digest;
    const char *workload_digest;
    const char *protocol_digest;
    const char *environment_digest;
    const char *dated_problem; /* Its task as it was on its date, if a checkout has shown that. */
    const char *dated_commit;
    struct candidates packages; /* The vouched ones and those with its source, newest first. */
};

struct records {
    struct record *items; /* By digest. The caller frees the list, and the catalog its contents. */
    size_t count;
};

/* A record must match one entry of each list that is not empty. */
struct selection {
    struct strings digests;
    struct strings sources;
    struct strings hardware;
    struct strings operations; /* Globs. */
    struct strings levels;
    struct strings source_digests;
    int64_t top;   /* The worst claimed rank; 0 for any. */
    int64_t limit; /* 0 for none. */
    bool disputed;
};

struct catalog_product {
    const char *product;
    json_t *devices; /* A list of exact names. */
};

struct catalog {
    struct store *store;
    struct arena arena;
    struct sources sources;
    LIST(struct catalog_product) products;
    struct memo specs;
    struct memo problems;
    struct memo solutions;
    struct memo documents; /* These two are of select.c. */
    struct memo traits;
    struct memo plans; /* These two are of plan.c. */
    struct memo needs;
};

/* Connects. The caller closes the catalog either way. */
MUST_CHECK int catalog_open(struct catalog *catalog, const char *database_url, struct error *err);
void catalog_close(struct catalog *catalog);

/* Frees all that it has returned, and keeps its connection. */
MUST_CHECK int catalog_forget(struct catalog *catalog, struct error *err);

/* From a digest or its prefix, a KernelIndex run id or a manifest name to the one record. */
MUST_CHECK int catalog_resolve(struct catalog *catalog, const char *text, struct digest *digest,
                               struct error *err);

MUST_CHECK int catalog_select(struct catalog *catalog, const struct selection *selection,
                              struct records *records, struct error *err);
MUST_CHECK int catalog_find(struct catalog *catalog, const char *text, struct record *record,
                            struct error *err);
void records_sort_by_rank(struct records *records); /* The best first, and then by digest. */
void records_free(struct records *records);
void selection_free(struct selection *selection);

/* *spec is NULL when no such manifest is stored. MANIFEST_CASE also finds a suite. */
MUST_CHECK int catalog_spec(struct catalog *catalog, const char *digest, enum manifest_kind kind,
                            const json_t **spec, struct error *err);

/* Appends a fetched source or a package's part; ERROR_NOT_FOUND when it is not stored. */
MUST_CHECK int catalog_blob(struct catalog *catalog, const char *digest, struct buffer *content,
                            struct error *err);

/* Each takes a part that was read from the disk, and returns the catalog's one copy of it. NULL
 * passes through. */
const struct problem *catalog_take_problem(struct catalog *catalog, struct problem *problem);
const struct solution *catalog_take_solution(struct catalog *catalog, struct solution *solution);

const struct problem *catalog_problem(struct catalog *catalog, const char *digest,
                                      struct error *err);
const struct solution *catalog_solution(struct catalog *catalog, const char *digest,
                                        struct error *err);
