#include "common/manifest/manifest.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "common/manifest/rules.h"

const char *const manifest_kind_names[] = {
    "SoftwareProject",      "OperationSpec",          "WorkloadCase",
    "WorkloadSuite",        "ImplementationRevision", "BenchmarkProtocol",
    "ExecutionEnvironment", "BenchmarkRun",           NULL,
};

static const struct json_schema envelope = {FIELDS(
    MUST("apiVersion", ONE_OF(MANIFEST_API_VERSION)), MUST("kind", NAME_FROM(manifest_kind_names)),
    MUST("metadata", &rules_metadata), MUST("spec", &schema_any))};

int manifest_check(json_t *document, const char *root, struct manifest *manifest, struct error *err)
{
    AUTO_FREE char *spec_path = xasprintf("%s%sspec", root, *root ? "." : "");
    AUTO(buffer_free) struct buffer text = {0};

    if (json_schema_check(document, &envelope, root, err) < 0)
        return -1;
    *manifest = (struct manifest){
        .kind =
            (enum manifest_kind)text_index(manifest_kind_names, json_doc_text(document, "kind")),
        .name = json_doc_text(document, "metadata.name"),
        .document = document,
        .spec = json_object_get(document, "spec"),
    };
    if (json_schema_check(manifest->spec, rules_spec(manifest->kind), spec_path, err) < 0)
        return -1;

    json_auto_t *identity = json_copy(document);
    json_object_del(identity, "metadata");
    json_doc_canonical(identity, &text);
    manifest->digest = digest_of(text.data, text.size);
    buffer_puts(&text, ",\"metadata\":");
    json_doc_canonical(json_object_get(document, "metadata"), &text);
    if (text.size > MANIFEST_BYTES_MAX)
        return FAIL(err, "the manifest %s is larger than the limit of 1 MiB", manifest->name);
    return 0;
}

json_t *manifest_make_take(enum manifest_kind kind, const char *name, const char *title,
                           json_t *spec)
{
    char slug[201];
    char short_title[201];
    size_t length = 0;

    for (; *name && length + 1 < sizeof(slug); name++) {
        if (isalnum((unsigned char)*name))
            slug[length++] = (char)tolower((unsigned char)*name);
        else if (length > 0 && slug[length - 1] != '-')
            slug[length++] = *name == '.' ? '.' : '-';
    }
    while (length > 0 && slug[length - 1] == '-')
        length--;
    slug[length] = '\0';
    TEXT_COPY(short_title, title ? title : "");
    return json_pack("{ss ss s{ss ss*} so}", "apiVersion", MANIFEST_API_VERSION, "kind",
                     manifest_kind_names[kind], "metadata", "name", length ? slug : "unnamed",
                     "title", title ? short_title : NULL, "spec", spec);
}

/* KernelIndex takes a run's primary value from its timing, else from its first measurement. */
double manifest_claim_ns(const json_t *run_spec)
{
    static const char *const units[] = {"ns", "us", "ms", "s", NULL};
    const json_t *latency = json_doc_at(run_spec, "timing.latencyNs");
    const json_t *first = json_array_get(json_doc_at(run_spec, "measurements"), 0);

    if (latency) {
        const bool mean = text_equal(json_doc_text(run_spec, "timing.primaryStatistic"), "mean");

        return json_doc_number(latency, mean ? "mean" : "median",
                               json_doc_number(latency, mean ? "median" : "mean", 0));
    }
    const int unit = text_index(units, json_doc_text(first, "unit"));
    const char *metric = json_doc_text(first, "metric");
    if (unit < 0 || !(text_equal(metric, "score") || text_equal(metric, "latency")))
        return 0;
    const double claim_ns = json_doc_number(first, "value", 0) * pow(1000, unit);
    return claim_ns > 0 && claim_ns <= JSON_DOC_INTEGER_MAX ? claim_ns : 0;
}

static json_t *metric_key(const json_t *run_spec)
{
    const json_t *latency = json_doc_at(run_spec, "timing.latencyNs");
    const json_t *first = json_array_get(json_doc_at(run_spec, "measurements"), 0);

    if (json_doc_at(latency, "mean") || json_doc_at(latency, "median"))
        return json_sprintf("latency:%s:ns", json_doc_text(run_spec, "timing.primaryStatistic"));
    if (!first)
        return json_string("none");
    return json_sprintf("%s:%s:%s", json_doc_text(first, "metric"),
                        json_doc_text(first, "statistic"), json_doc_text(first, "unit"));
}

struct digest manifest_comparison_key(const json_t *run_spec, const json_t *workload_spec)
{
    if (!workload_spec)
        return (struct digest){0};

    json_auto_t *policy =
        json_pack("{sO}", "correctness", json_doc_at(workload_spec, "correctness"));
    /* clang-format off */
    json_auto_t *parts = json_pack("{si sO sO sO sO ss so}",
        "v", 1,
        "operation", json_doc_at(workload_spec, "operationSpecDigest"),
        "workload", json_doc_at(run_spec, "workloadDigest"),
        "protocol", json_doc_at(run_spec, "protocolDigest"),
        "environment", json_doc_at(run_spec, "environmentDigest"),
        "correctness", json_doc_digest(policy).text,
        "metric", metric_key(run_spec));
    /* clang-format on */
    return json_doc_digest(parts);
}

bool manifest_has_raw_evidence(const json_t *run_spec)
{
    return json_doc_at(run_spec, "timing.rawSamples") ||
           json_doc_at(run_spec, "evidence.rawSamples") || json_doc_at(run_spec, "evidence.logs");
}
