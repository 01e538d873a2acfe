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
static const struct json_schema triple_schema = {FIELDS(
    MUST("run", &schema_any),
    MUST("protocol", &schema_any),
    MUST("environment", &schema_any))};

static const struct json_schema implementation_schema = {FIELDS(
    MUST("projectSlug", &schema_line),
    MUST("manifest", &schema_any))};

static const struct json_schema bundle_schema = {FIELDS(
    MAY("projects", LIST_OF(&schema_any, 0, 0)),
    MAY("operations", LIST_OF(&schema_any, 0, 0)),
    MAY("workloads", LIST_OF(&schema_any, 0, 0)),
    MAY("implementations", LIST_OF(&schema_any, 0, 0)),
    MAY("runs", LIST_OF(&schema_any, 0, 0)))};

static const struct json_schema row_schema = {FIELDS(
    MUST("table", &schema_text),
    MUST("row", MAP_OF(&schema_text, &schema_any)))};

static const struct json_schema run_row_schema = {FIELDS(
    MUST("id", &schema_line),
    MUST("runDigest", &schema_digest),
    MUST("manifest", &schema_any),
    MAY("sourceId", &schema_line),
    MAY("supersedesId", &schema_line),
    MAY("retractedAt", &schema_line)),
    .open = true};

static const struct json_schema dossier_schema = {FIELDS(
    MUST("run", OPEN_OBJECT(MUST("id", &schema_line), MUST("digest", &schema_digest))),
    MAY("lifecycle", OPEN_OBJECT(MAY("supersedesId", &schema_line))),
    MUST("manifest", &schema_any)),
    .open = true};
/* clang-format on */

static char *join(const char *root, const char *key)
{
    return xasprintf("%s%s%s", root, *root ? "." : "", key);
}

static int check(struct intake_reader *reader, json_t *document, const char *root, unsigned kinds,
                 struct manifest *manifest)
{
    if (!document)
        return FAIL(reader->err, "%s: this field is required, and missing", root);
    if (manifest_check(document, root, manifest, reader->err) < 0)
        return -1;
    if (!(kinds & KIND(manifest->kind)))
        return FAIL(reader->err, "%s.kind: a %s does not belong here", root,
                    manifest_kind_names[manifest->kind]);
    return 0;
}

static int check_member(struct intake_reader *reader, json_t *parent, const char *root,
                        const char *key, unsigned kinds, struct manifest *manifest)
{
    AUTO_FREE char *path = join(root, key);

    return check(reader, json_object_get(parent, key), path, kinds, manifest);
}

static int check_digest(struct intake_reader *reader, const json_t *parent, const char *root,
                        const char *key, const struct manifest *manifest)
{
    AUTO_FREE char *path = join(root, key);
    const char *stated = json_doc_text_or(parent, key, "no digest");

    if (text_equal(stated, manifest->digest.text))
        return 0;
    return FAIL(reader->err, "%s: the digest does not hold: it states %.71s, but the %s %s has %s",
                path, stated, manifest_kind_names[manifest->kind], manifest->name,
                manifest->digest.text);
}

static int hand_over(struct intake_reader *reader, const struct manifest *manifest,
                     const struct listing *listing)
{
    static const struct listing unlisted = {0};

    reader->manifests++;
    reader->stopped = reader->intake->take(reader->intake->context, manifest,
                                           listing ? listing : &unlisted, reader->err) < 0;
    return reader->stopped ? -1 : 0;
}

int intake_reader_leave(struct intake_reader *reader)
{
    if (!reader->observer->leave || reader->stopped || reader->left_out > LEFT_OUT_MAX)
        return -1;
    if (++reader->left_out > LEFT_OUT_MAX)
        return FAIL_WRAP(reader->err, "more than the limit of %s invalid parts",
                         text_count(LEFT_OUT_MAX).text);
    if (*reader->place)
        error_wrap(reader->err, "%s", reader->place);
    error_wrap(reader->err, "%s", reader->name);
    reader->observer->leave(reader->observer->context, reader->err);
    return 0;
}

int intake_reader_check_triple(struct intake_reader *reader, json_t *document, const char *root,
                               struct triple *triple)
{
    if (json_schema_check(document, &triple_schema, root, reader->err) < 0 ||
        check_member(reader, document, root, "run", KIND(MANIFEST_RUN), &triple->run) < 0 ||
        check_member(reader, document, root, "protocol", KIND(MANIFEST_PROTOCOL),
                     &triple->protocol) < 0 ||
        check_member(reader, document, root, "environment", KIND(MANIFEST_ENVIRONMENT),
                     &triple->environment) < 0 ||
        check_digest(reader, document, root, "run.spec.protocolDigest", &triple->protocol) < 0)
        return -1;
    return check_digest(reader, document, root, "run.spec.environmentDigest", &triple->environment);
}

int intake_reader_give_triple(struct intake_reader *reader, const struct triple *triple,
                              const struct listing *listing)
{
    if (hand_over(reader, &triple->protocol, NULL) < 0 ||
        hand_over(reader, &triple->environment, NULL) < 0)
        return -1;
    return hand_over(reader, &triple->run, listing);
}

static int take_triple(struct intake_reader *reader, json_t *document, const char *root)
{
    struct triple triple;

    if (intake_reader_check_triple(reader, document, root, &triple) < 0)
        return -1;
    return intake_reader_give_triple(reader, &triple, NULL);
}

static int take_item(struct intake_reader *reader, const struct section *section, json_t *item,
                     size_t index)
{
    AUTO_FREE char *root = xasprintf("%s[%zu]", section->name, index);
    struct manifest manifest;

    if (section->kinds != KIND(MANIFEST_IMPLEMENTATION)) {
        if (check(reader, item, root, section->kinds, &manifest) < 0)
            return -1;
    } else if (json_schema_check(item, &implementation_schema, root, reader->err) < 0 ||
               check_member(reader, item, root, "manifest", section->kinds, &manifest) < 0) {
        return -1;
    }
    return hand_over(reader, &manifest, NULL);
}

static int take_bundle(struct intake_reader *reader, json_t *bundle)
{
    size_t index;
    json_t *item;

    if (json_schema_check(bundle, &bundle_schema, "", reader->err) < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        json_array_foreach (json_object_get(bundle, sections[i].name), index, item)
            if (take_item(reader, &sections[i], item, index) < 0 && intake_reader_leave(reader) < 0)
                return -1;
    json_array_foreach (json_object_get(bundle, "runs"), index, item) {
        AUTO_FREE char *root = xasprintf("runs[%zu]", index);

        if (take_triple(reader, item, root) < 0 && intake_reader_leave(reader) < 0)
            return -1;
    }
    return 0;
}

static int take_run_row(struct intake_reader *reader, json_t *row)
{
    struct triple triple;

    if (json_schema_check(row, &run_row_schema, "row", reader->err) < 0 ||
        intake_reader_check_triple(reader, json_object_get(row, "manifest"), "row.manifest",
                                   &triple) < 0 ||
        check_digest(reader, row, "row", "runDigest", &triple.run) < 0)
        return -1;

    const struct listing listing = {
        .id = json_doc_text(row, "id"),
        .source = json_string_value(
            json_object_get(reader->sources, json_doc_text_or(row, "sourceId", ""))),
        .supersedes_id = json_doc_text(row, "supersedesId"),
        .retracted = json_doc_at(row, "retractedAt") != NULL,
    };
    return intake_reader_give_triple(reader, &triple, &listing);
}

static int take_dossier(struct intake_reader *reader, json_t *dossier)
{
    struct triple triple;

    if (json_doc_flag(dossier, "illustrative"))
        return FAIL(reader->err, "illustrative: KernelIndex marks this run as made up");
    if (json_schema_check(dossier, &dossier_schema, "", reader->err) < 0 ||
        intake_reader_check_triple(reader, json_object_get(dossier, "manifest"), "manifest",
                                   &triple) < 0 ||
        check_digest(reader, dossier, "", "run.digest", &triple.run) < 0)
        return -1;

    const struct listing listing = {
        .id = json_doc_text(dossier, "run.id"),
        .supersedes_id = json_doc_text(dossier, "lifecycle.supersedesId"),
        .superseded = json_doc_at(dossier, "lifecycle.supersededById") != NULL,
        .retracted = json_doc_at(dossier, "lifecycle.retracted") != NULL,
    };
    return intake_reader_give_triple(reader, &triple, &listing);
}

static int take_row(struct intake_reader *reader, json_t *line)
{
    if (json_schema_check(line, &row_schema, "", reader->err) < 0)
        return -1;

    const char *table = json_doc_text(line, "table");
    json_t *row = json_doc_at(line, "row");
    struct manifest manifest;

    if (text_equal(table, "benchmark_runs"))
        return take_run_row(reader, row);
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        const char *column = sections[i].digest_column;

        if (!text_equal(table, sections[i].name) || (!column && !json_doc_at(row, "manifest")))
            continue;
        if (check_member(reader, row, "row", "manifest", sections[i].kinds, &manifest) < 0 ||
            (column && check_digest(reader, row, "row", column, &manifest) < 0))
            return -1;
        return hand_over(reader, &manifest, NULL);
    }
    if (text_equal(table, "sources") && json_doc_text(row, "id") && json_doc_text(row, "slug"))
        json_object_set(reader->sources, json_doc_text(row, "id"), json_doc_at(row, "slug"));
    reader->intake->skipped_rows++;
    return 0;
}

static int take_document(struct intake_reader *reader, json_t *document)
{
    struct manifest manifest;

    if (json_doc_at(document, "apiVersion") || json_doc_at(document, "kind") ||
        json_doc_at(document, "spec"))
        return check(reader, document, "", ANY_KIND, &manifest) < 0
                   ? -1
                   : hand_over(reader, &manifest, NULL);
    if (json_doc_at(document, "table"))
        return take_row(reader, document);
    if (json_doc_at(document, "run.digest"))
        return take_dossier(reader, document);
    if (json_doc_at(document, "run"))
        return take_triple(reader, document, "");
    for (const struct json_schema_field *field = bundle_schema.fields; field->name; field++)
        if (json_object_get(document, field->name))
            return take_bundle(reader, document);
    if (json_doc_text(document, "title") && json_doc_number(document, "status", 0) >= 400)
        return FAIL(reader->err, "it is an error that the API gave: %.200s",
                    json_doc_text_or(document, "detail", json_doc_text(document, "title")));
    return FAIL(reader->err,
                "expected a manifest, a {run, protocol, environment} object, a submission "
                "bundle, a run page, the API's JSON for a run, or the catalog export");
}

int intake_reader_take(struct intake_reader *reader, json_t *document, const char *noun,
                       size_t number)
{
    const bool list = json_is_array(document);
    int result = 0;

    for (size_t i = 0; result == 0 && i < (list ? json_array_size(document) : 1); i++) {
        char item[32] = "";

        if (list)
            TEXT_FORMAT(item, "%sitem %zu", number ? ", " : "", i + 1);
        if (number)
            TEXT_FORMAT(reader->place, "%s %zu%s", noun, number, item);
        else
            TEXT_COPY(reader->place, item);
        if (take_document(reader, list ? json_array_get(document, i) : document) < 0)
            result = intake_reader_leave(reader);
    }
    if (result < 0 && *reader->place)
        error_wrap(reader->err, "%s", reader->place);
    *reader->place = '\0';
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

size_t intake_reader_count_invalid(json_t *document)
{
    json_auto_t *sources = json_object();
    struct error ignored;
    struct intake_reader reader = {&(struct intake){take_nothing},
                                   &(struct intake_observer){tell_nobody}, "", &ignored, sources};

    (void)!intake_reader_take(&reader, document, "", 0);
    return reader.left_out;
}
