#include "coordinator/import/intake_reader.h"

#include "common/json/json_schema.h"

enum {
    LEFT_OUT_MAX = 10000
};

#define KIND(kind) (1U << (kind))
#define ANY_KIND (~0U)
#define WORKLOAD_KINDS (KIND(MANIFEST_CASE) | KIND(MANIFEST_SUITE))

/* The lists of a bundle, which are also tables of the export. */
static const struct section {
    const char *name;
    unsigned kinds;
    const char *digest_column;
} sections[] = {
    {"projects", KIND(MANIFEST_PROJECT), NULL},
    {"operations", KIND(MANIFEST_OPERATION), "semanticDigest"},
    {"workloads", WORKLOAD_KINDS, "workloadDigest"},
    {"implementations", KIND(MANIFEST_IMPLEMENTATION), "implementationDigest"},
};

/* clang-format off */
static const struct shape triple_shape = {FIELDS(
    MUST("run", &shape_any),
    MUST("protocol", &shape_any),
    MUST("environment", &shape_any))};

static const struct shape implementation_shape = {FIELDS(
    MUST("projectSlug", &shape_line),
    MUST("manifest", &shape_any))};

static const struct shape bundle_shape = {FIELDS(
    MAY("projects", LIST_OF(&shape_any, 0, 0)),
    MAY("operations", LIST_OF(&shape_any, 0, 0)),
    MAY("workloads", LIST_OF(&shape_any, 0, 0)),
    MAY("implementations", LIST_OF(&shape_any, 0, 0)),
    MAY("runs", LIST_OF(&shape_any, 0, 0)))};

static const struct shape row_shape = {FIELDS(
    MUST("table", &shape_text),
    MUST("row", MAP_OF(&shape_text, &shape_any)))};

static const struct shape run_row_shape = {FIELDS(
    MUST("id", &shape_line),
    MUST("runDigest", &shape_digest),
    MUST("manifest", &shape_any),
    MAY("sourceId", &shape_line),
    MAY("supersedesId", &shape_line),
    MAY("retractedAt", &shape_line)),
    .open = true};

static const struct shape dossier_shape = {FIELDS(
    MUST("run", OPEN_OBJECT(MUST("id", &shape_line), MUST("digest", &shape_digest))),
    MAY("lifecycle", OPEN_OBJECT(MAY("supersedesId", &shape_line))),
    MUST("manifest", &shape_any)),
    .open = true};
/* clang-format on */

static char *join(const char *root, const char *key)
{
    return xasprintf("%s%s%s", root, *root ? "." : "", key);
}

static int check(struct reading *reading, json_t *document, const char *root, unsigned kinds,
                 struct manifest *manifest)
{
    if (!document)
        return FAIL(reading->err, "%s: this field is required, and missing", root);
    if (manifest_check(document, root, manifest, reading->err) < 0)
        return -1;
    if (!(kinds & KIND(manifest->kind)))
        return FAIL(reading->err, "%s.kind: a %s does not belong here", root,
                    manifest_kind_names[manifest->kind]);
    return 0;
}

static int check_member(struct reading *reading, json_t *parent, const char *root, const char *key,
                        unsigned kinds, struct manifest *manifest)
{
    AUTO_FREE char *path = join(root, key);

    return check(reading, json_object_get(parent, key), path, kinds, manifest);
}

static int check_digest(struct reading *reading, const json_t *parent, const char *root,
                        const char *key, const struct manifest *manifest)
{
    AUTO_FREE char *path = join(root, key);
    const char *stated = doc_text_or(parent, key, "no digest");

    if (text_equal(stated, manifest->digest.text))
        return 0;
    return FAIL(reading->err, "%s: the digest does not hold: it states %.71s, but the %s %s has %s",
                path, stated, manifest_kind_names[manifest->kind], manifest->name,
                manifest->digest.text);
}

static int hand_over(struct reading *reading, const struct manifest *manifest,
                     const struct listing *listing)
{
    static const struct listing unlisted = {0};

    reading->manifests++;
    reading->stopped = reading->intake->take(reading->intake->context, manifest,
                                             listing ? listing : &unlisted, reading->err) < 0;
    return reading->stopped ? -1 : 0;
}

int reading_leave(struct reading *reading)
{
    if (!reading->observer->leave || reading->stopped || reading->left_out > LEFT_OUT_MAX)
        return -1;
    if (++reading->left_out > LEFT_OUT_MAX)
        return FAIL_WRAP(reading->err, "more than the limit of %s invalid parts",
                         text_count(LEFT_OUT_MAX).text);
    if (*reading->place)
        error_wrap(reading->err, "%s", reading->place);
    error_wrap(reading->err, "%s", reading->name);
    reading->observer->leave(reading->observer->context, reading->err);
    return 0;
}

int reading_check_triple(struct reading *reading, json_t *document, const char *root,
                         struct triple *triple)
{
    if (shape_check(document, &triple_shape, root, reading->err) < 0 ||
        check_member(reading, document, root, "run", KIND(MANIFEST_RUN), &triple->run) < 0 ||
        check_member(reading, document, root, "protocol", KIND(MANIFEST_PROTOCOL),
                     &triple->protocol) < 0 ||
        check_member(reading, document, root, "environment", KIND(MANIFEST_ENVIRONMENT),
                     &triple->environment) < 0 ||
        check_digest(reading, document, root, "run.spec.protocolDigest", &triple->protocol) < 0)
        return -1;
    return check_digest(reading, document, root, "run.spec.environmentDigest",
                        &triple->environment);
}

int reading_give_triple(struct reading *reading, const struct triple *triple,
                        const struct listing *listing)
{
    if (hand_over(reading, &triple->protocol, NULL) < 0 ||
        hand_over(reading, &triple->environment, NULL) < 0)
        return -1;
    return hand_over(reading, &triple->run, listing);
}

static int take_triple(struct reading *reading, json_t *document, const char *root)
{
    struct triple triple;

    if (reading_check_triple(reading, document, root, &triple) < 0)
        return -1;
    return reading_give_triple(reading, &triple, NULL);
}

static int take_item(struct reading *reading, const struct section *section, json_t *item,
                     size_t index)
{
    AUTO_FREE char *root = xasprintf("%s[%zu]", section->name, index);
    struct manifest manifest;

    if (section->kinds != KIND(MANIFEST_IMPLEMENTATION)) {
        if (check(reading, item, root, section->kinds, &manifest) < 0)
            return -1;
    } else if (shape_check(item, &implementation_shape, root, reading->err) < 0 ||
               check_member(reading, item, root, "manifest", section->kinds, &manifest) < 0) {
        return -1;
    }
    return hand_over(reading, &manifest, NULL);
}

static int take_bundle(struct reading *reading, json_t *bundle)
{
    size_t index;
    json_t *item;

    if (shape_check(bundle, &bundle_shape, "", reading->err) < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        json_array_foreach (json_object_get(bundle, sections[i].name), index, item)
            if (take_item(reading, &sections[i], item, index) < 0 && reading_leave(reading) < 0)
                return -1;
    json_array_foreach (json_object_get(bundle, "runs"), index, item) {
        AUTO_FREE char *root = xasprintf("runs[%zu]", index);

        if (take_triple(reading, item, root) < 0 && reading_leave(reading) < 0)
            return -1;
    }
    return 0;
}

static int take_run_row(struct reading *reading, json_t *row)
{
    struct triple triple;

    if (shape_check(row, &run_row_shape, "row", reading->err) < 0 ||
        reading_check_triple(reading, json_object_get(row, "manifest"), "row.manifest", &triple) <
            0 ||
        check_digest(reading, row, "row", "runDigest", &triple.run) < 0)
        return -1;

    const struct listing listing = {
        .id = doc_text(row, "id"),
        .source =
            json_string_value(json_object_get(reading->sources, doc_text_or(row, "sourceId", ""))),
        .supersedes_id = doc_text(row, "supersedesId"),
        .retracted = doc_at(row, "retractedAt") != NULL,
    };
    return reading_give_triple(reading, &triple, &listing);
}

static int take_dossier(struct reading *reading, json_t *dossier)
{
    struct triple triple;

    if (doc_flag(dossier, "illustrative"))
        return FAIL(reading->err, "illustrative: KernelIndex marks this run as made up");
    if (shape_check(dossier, &dossier_shape, "", reading->err) < 0 ||
        reading_check_triple(reading, json_object_get(dossier, "manifest"), "manifest", &triple) <
            0 ||
        check_digest(reading, dossier, "", "run.digest", &triple.run) < 0)
        return -1;

    const struct listing listing = {
        .id = doc_text(dossier, "run.id"),
        .supersedes_id = doc_text(dossier, "lifecycle.supersedesId"),
        .superseded = doc_at(dossier, "lifecycle.supersededById") != NULL,
        .retracted = doc_at(dossier, "lifecycle.retracted") != NULL,
    };
    return reading_give_triple(reading, &triple, &listing);
}

static int take_row(struct reading *reading, json_t *line)
{
    if (shape_check(line, &row_shape, "", reading->err) < 0)
        return -1;

    const char *table = doc_text(line, "table");
    json_t *row = doc_at(line, "row");
    struct manifest manifest;

    if (text_equal(table, "benchmark_runs"))
        return take_run_row(reading, row);
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        const char *column = sections[i].digest_column;

        if (!text_equal(table, sections[i].name) || (!column && !doc_at(row, "manifest")))
            continue;
        if (check_member(reading, row, "row", "manifest", sections[i].kinds, &manifest) < 0 ||
            (column && check_digest(reading, row, "row", column, &manifest) < 0))
            return -1;
        return hand_over(reading, &manifest, NULL);
    }
    if (text_equal(table, "sources") && doc_text(row, "id") && doc_text(row, "slug"))
        json_object_set(reading->sources, doc_text(row, "id"), doc_at(row, "slug"));
    reading->intake->skipped_rows++;
    return 0;
}

static int take_document(struct reading *reading, json_t *document)
{
    struct manifest manifest;

    if (doc_at(document, "apiVersion") || doc_at(document, "kind") || doc_at(document, "spec"))
        return check(reading, document, "", ANY_KIND, &manifest) < 0
                   ? -1
                   : hand_over(reading, &manifest, NULL);
    if (doc_at(document, "table"))
        return take_row(reading, document);
    if (doc_at(document, "run.digest"))
        return take_dossier(reading, document);
    if (doc_at(document, "run"))
        return take_triple(reading, document, "");
    for (const struct shape_field *field = bundle_shape.fields; field->name; field++)
        if (json_object_get(document, field->name))
            return take_bundle(reading, document);
    if (doc_text(document, "title") && doc_number(document, "status", 0) >= 400)
        return FAIL(reading->err, "it is an error that the API gave: %.200s",
                    doc_text_or(document, "detail", doc_text(document, "title")));
    return FAIL(reading->err,
                "expected a manifest, a {run, protocol, environment} object, a submission "
                "bundle, a run page, the API's JSON for a run, or the catalog export");
}

int reading_take(struct reading *reading, json_t *document, const char *noun, size_t number)
{
    const bool list = json_is_array(document);
    int result = 0;

    for (size_t i = 0; result == 0 && i < (list ? json_array_size(document) : 1); i++) {
        char item[32] = "";

        if (list)
            TEXT_FORMAT(item, "%sitem %zu", number ? ", " : "", i + 1);
        if (number)
            TEXT_FORMAT(reading->place, "%s %zu%s", noun, number, item);
        else
            TEXT_COPY(reading->place, item);
        if (take_document(reading, list ? json_array_get(document, i) : document) < 0)
            result = reading_leave(reading);
    }
    if (result < 0 && *reading->place)
        error_wrap(reading->err, "%s", reading->place);
    *reading->place = '\0';
    return result;
}

static int take_nothing(void *context, const struct manifest *manifest,
                        const struct listing *listing, struct error *err)
{
    (void)context, (void)manifest, (void)listing, (void)err;
    return 0;
}

static void tell_nobody(void *context, const struct error *why)
{
    (void)context, (void)why;
}

size_t reading_count_invalid(const json_t *document)
{
    json_auto_t *copy = json_deep_copy(document);
    json_auto_t *sources = json_object();
    struct error ignored;
    struct reading reading = {&(struct intake){take_nothing},
                              &(struct intake_observer){tell_nobody}, "", &ignored, sources};

    (void)!reading_take(&reading, copy, "", 0);
    return reading.left_out;
}
