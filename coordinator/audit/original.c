#include "coordinator/audit/original.h"

#include "coordinator/binding/differences.h"
#include "coordinator/evidence/level.h"

/* The rows that the migration puts into product_device. An auditor has no database, and a test
 * holds the two together. */
static const char *const renamed_products[][2] = {
    {"NVIDIA H100", "NVIDIA H100 80GB HBM3"},
    {"NVIDIA A100", "NVIDIA A100-SXM4-80GB"},
};

const char *original_device_name(const char *product)
{
    for (size_t i = 0; i < COUNT_OF(renamed_products); i++)
        if (text_equal(renamed_products[i][0], product))
            return renamed_products[i][1];
    return product;
}

static const json_t *manifest_of(const json_t *manifests, const char *digest,
                                 enum manifest_kind kind)
{
    const json_t *document = json_object_get(manifests, digest ? digest : "");

    return text_equal(json_doc_text(document, "kind"), manifest_kind_names[kind]) ? document : NULL;
}

static const json_t *spec_of(const json_t *manifests, const json_t *run, const char *path,
                             enum manifest_kind kind)
{
    return json_doc_at(manifest_of(manifests, json_doc_text(run, path), kind), "spec");
}

static void find_profile(struct original *original, const struct sources *sources, int64_t edition,
                         const char *operation_name)
{
    const json_t *run = json_doc_at(original->run, "spec");
    struct protocol_key key =
        protocol_key_of(run, original->protocol, original->environment, operation_name);
    struct protocol_match match;
    enum device_kind kind;
    struct error ignored;

    key.edition = edition;
    if (!text_equal(json_doc_text(run, "status"), run_status_names[RUN_PASSED]) ||
        !environment_device_kind(original->environment, &kind) ||
        protocols_match(sources, &key, &match, &ignored) < 0)
        return;
    original->key = key;
    original->match = match;
    key.operation = json_doc_text(run, "sourceNative.benchmark");
    original->profile_by_name = protocols_match(sources, &key, &match, &ignored) < 0 ||
                                match.profile != original->match.profile;
}

int original_find(const json_t *manifests, const struct sources *sources, int64_t edition,
                  const char *digest, bool has_reruns, struct original *original, struct error *err)
{
    const json_t *run = manifest_of(manifests, digest, MANIFEST_RUN);
    const json_t *suite = spec_of(manifests, run, "spec.workloadDigest", MANIFEST_SUITE);

    if (!run)
        return FAIL(err, "no run in it has the digest %s: the record is missing or was changed",
                    digest);
    *original = (struct original){
        .digest = digest,
        .run = run,
        .name = json_doc_text(run, "metadata.name"),
        .title = json_doc_text(run, "metadata.title"),
        .workload = suite ? suite : spec_of(manifests, run, "spec.workloadDigest", MANIFEST_CASE),
        .implementation =
            spec_of(manifests, run, "spec.implementationDigest", MANIFEST_IMPLEMENTATION),
        .protocol = spec_of(manifests, run, "spec.protocolDigest", MANIFEST_PROTOCOL),
        .environment = spec_of(manifests, run, "spec.environmentDigest", MANIFEST_ENVIRONMENT),
        .claimed_ns = manifest_claim_ns(json_doc_at(run, "spec")),
    };

    const json_t *operation = manifest_of(
        manifests, json_doc_text(original->workload, "operationSpecDigest"), MANIFEST_OPERATION);
    original->operation = json_doc_at(operation, "spec");
    original->product = json_doc_text(original->environment, "hardware.product");
    original->code = record_code_of(original->implementation);
    original->reproducible =
        level_is_reproducible(json_doc_at(run, "spec"), original->implementation);

    const char *missing = !original->protocol      ? "protocol"
                          : !original->environment ? "environment"
                          : !original->workload    ? "workload"
                          : !operation             ? "operation"
                                                   : NULL;
    if (missing && has_reruns)
        return FAIL(err, "the %s of the record %s is missing or was changed", missing, digest);
    if (!missing)
        find_profile(original, sources, edition, json_doc_text(operation, "metadata.name"));
    return 0;
}

struct judgement original_judge(const struct original *original, const struct profile *profile,
                                const struct rerun *rerun, const json_t *added_names,
                                bool first_health_rule)
{
    struct clocks clocks;

    if (!profile || !profile_clocks(profile, original->product, &clocks))
        return (struct judgement){VERDICT_INCOMPARABLE, "no shipped profile fits the record"};

    json_auto_t *devices = json_pack("[s]", original_device_name(original->product));
    json_array_extend(devices, (json_t *)added_names);

    const struct need need = {NULL, profile->device, original->product, {devices}, clocks};
    const struct verdict_request request = {
        profile,
        &need,
        rerun->host,
        rerun->device,
        .published_error =
            json_number_value(json_doc_at(original->run, "spec.correctness.maximumAbsoluteError")),
        .first_health_rule = first_health_rule};
    return verdict_judge(rerun, &request, original->claimed_ns);
}

static json_t *stated_versions(const struct original *original)
{
    const struct source *source = original->match.source;

    return differences_stated_versions(original->environment,
                                       source ? source->not_libraries : (struct text_list){0});
}

json_t *original_other_libraries(const struct original *original, const struct rerun *rerun)
{
    json_auto_t *stated = stated_versions(original);
    json_auto_t *ran = software_minors(&rerun->slot.software);

    return differences_find(stated, ran, (struct text_list){0});
}

bool original_had_other_software(const struct original *original, const struct rerun *rerun)
{
    json_auto_t *stated = stated_versions(original);
    const struct software ran = slot_python(&rerun->slot, 0).document
                                    ? slot_python(&rerun->slot, 0).software
                                    : rerun->slot.software;

    return software_differs(&ran, (struct versions){stated}) ||
           software_differs(&ran, original->match.software) ||
           software_differs(&rerun->slot.software, (struct versions){stated}) ||
           software_differs(&rerun->slot.software, original->match.software);
}
