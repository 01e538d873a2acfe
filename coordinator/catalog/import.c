#include "coordinator/catalog/import.h"

#include "common/base/file.h"
#include "coordinator/sources/protocols.h"

enum {
    CHUNK_BYTES_MAX = 1 << 20,
    ANALYZE_MANIFESTS_MIN = 1000
};

/* The rows that wait to be sent, as the insides of two JSON lists. */
struct import {
    struct store *store;
    struct buffer manifests;
    struct buffer records;
    struct import_counts *counts;
};

static void append_take(struct buffer *list, json_t *row)
{
    buffer_puts(list, list->size ? "," : "[");
    json_doc_canonical(row, list);
    json_decref(row);
}

static void add_list(struct batch *batch, enum query query, struct buffer *list)
{
    if (list->size == 0)
        return;
    buffer_puts(list, "]");
    batch_add(batch, query, P_TEXT(list->data));
    buffer_truncate(list, 0);
}

static int flush(struct import *import, struct error *err)
{
    AUTO_BATCH(batch);

    add_list(batch, SQL_MANIFESTS_ADD, &import->manifests);
    add_list(batch, SQL_RECORDS_ADD, &import->records);
    return store_run(import->store, batch, err);
}

static json_t *record_row(const struct manifest *run, const struct listing *listing)
{
    const json_t *spec = run->spec;
    const double claimed_ns = manifest_claim_ns(spec);

    /* clang-format off */
    return json_pack("{ss ss* sO so* sO sb sO sO sO sO ss ss* ss* sb sb}",
        "run_digest", run->digest.text,
        "source", json_doc_text_or(spec, "sourceNative.source", listing->source),
        "status", json_doc_at(spec, "status"),
        "claimed_ns", claimed_ns > 0 ? json_real(claimed_ns) : NULL,
        "observed_at", json_doc_at(spec, "observedAt"),
        "has_raw_evidence", manifest_has_raw_evidence(spec),
        "implementation", json_doc_at(spec, "implementationDigest"),
        "workload", json_doc_at(spec, "workloadDigest"),
        "protocol", json_doc_at(spec, "protocolDigest"),
        "environment", json_doc_at(spec, "environmentDigest"),
        "name", run->name,
        "id", listing->id,
        "supersedes_id", listing->supersedes_id,
        "superseded", listing->superseded,
        "retracted", listing->retracted);
    /* clang-format on */
}

static int take(void *context, const struct manifest *manifest, const struct listing *listing,
                struct error *err)
{
    struct import *import = context;

    if (listing->id &&
        text_equal(json_doc_text(manifest->spec, "sourceNative.source"), RERUN_SOURCE)) {
        import->counts->own_reruns++;
        return 0;
    }
    append_take(&import->manifests,
                json_pack("{ss ss sO sO}", "digest", manifest->digest.text, "kind",
                          manifest_kind_names[manifest->kind], "spec", manifest->spec, "metadata",
                          json_doc_at(manifest->document, "metadata")));
    if (manifest->kind == MANIFEST_RUN) {
        append_take(&import->records, record_row(manifest, listing));
        import->counts->records++;
    }
    return import->manifests.size < CHUNK_BYTES_MAX ? 0 : flush(import, err);
}

static int import_in_transaction(struct import *import, const struct intake_source *source,
                                 struct error *err)
{
    struct intake intake = {take, import};
    struct import_counts *counts = import->counts;
    AUTO_BATCH(first);
    AUTO_BATCH(last);

    batch_add(first, SQL_BEGIN);
    batch_add(first, SQL_WRITERS_LOCK);
    const struct rows *before = batch_add(first, SQL_CATALOG_SIZE);
    batch_add(last, SQL_RECORDS_RANK);
    const struct rows *after = batch_add(last, SQL_CATALOG_SIZE);
    batch_add(last, SQL_COMMIT);
    if (store_run(import->store, first, err) < 0)
        return FAIL_WRAP(err, "%s", file_title(source->name));
    if (intake_read(source, &intake, err) < 0)
        return -1;
    if (flush(import, err) < 0 || store_run(import->store, last, err) < 0)
        return FAIL_WRAP(err, "%s", file_title(source->name));
    counts->manifests = (int64_t)intake.manifests;
    counts->skipped_rows = (int64_t)intake.skipped_rows;
    counts->new_manifests =
        rows_integer(after, 0, "manifests") - rows_integer(before, 0, "manifests");
    counts->new_records = rows_integer(after, 0, "records") - rows_integer(before, 0, "records");
    return 0;
}

int import_source(struct store *store, const struct intake_source *source,
                  struct import_counts *counts, struct error *err)
{
    struct import import = {.store = store, .counts = counts};
    struct error ignored;

    *counts = (struct import_counts){0};
    const int result = import_in_transaction(&import, source, err);
    buffer_free(&import.manifests);
    buffer_free(&import.records);

    /* Neither changes the outcome: a rollback fails only with its connection, which undoes as
     * much, and fresh statistics only make the next plan quicker. */
    if (result < 0 || counts->new_manifests >= ANALYZE_MANIFESTS_MIN)
        (void)!store_do(store, &ignored, result < 0 ? SQL_ROLLBACK : SQL_CATALOG_ANALYZE);
    return result;
}
