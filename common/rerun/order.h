/* What a worker is told about an attempt. It never holds a claim. */
#pragma once

#include "common/rerun/need.h"

enum binding {
    BINDING_DIGEST,
    BINDING_VOUCHED
};

extern const char *const binding_names[];

enum {
    JOB_CASES_MAX = 64, /* Unless one record has more. */
    JOB_RECORDS_MAX = 64,
    JOB_SAMPLES_MAX = 64000, /* In one trial, over every record's cases: they fit in a result. */
    BUILD_TIMEOUT_MS = 10 * 60 * 1000,
    CASE_TIMEOUT_MS = 5 * 60 * 1000,
};

struct case_list {
    size_t *items; /* Places in the problem's workload, from 0. */
    size_t count;
};

struct order_record {
    struct digest record;
    enum binding binding;
    struct case_list cases;
};

struct order_records {
    struct order_record *items;
    size_t count;
};

struct order {
    int64_t attempt;
    int64_t job; /* For logs alone, and 0 if it is not told. */
    struct nonce nonce;
    struct nonce salt;
    int slot;
    int64_t deadline_ms; /* From receipt. */
    struct digest problem;
    struct digest solution;
    struct profile profile; /* The order holds a reference to its document. */
    struct need need;       /* What the slot was chosen for, or zeroed; a reference too. */
    struct order_records records;
};

/* The caller frees the order either way. */
MUST_CHECK int order_decode(json_t *document, struct order *order, struct error *err);
json_t *order_encode(const struct order *order);
/* The caller frees its cases, and adds none to them. */
struct order_record order_record_copy(const struct order_record *record);

void order_add_record(struct order *order, const struct order_record *record); /* Copies it. */
void order_free(struct order *order);

/* How a host or a device appears in a rerun: only those who know the fleet's salt can name it. */
struct digest order_salted(const struct nonce *salt, const char *id);

void case_list_decode(const json_t *list, struct case_list *cases);
json_t *case_list_encode(const struct case_list *cases);
bool case_list_has(const struct case_list *cases, size_t index);
void case_list_merge(struct case_list *cases,
                     const struct case_list *more); /* Adds the new ones. */
