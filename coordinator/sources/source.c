#include "coordinator/sources/source.h"

#include <stdio.h>

#include "common/json/json_schema.h"
#include "embedded/sources.h"

/* clang-format off */
static const struct json_schema period_schema = {FIELDS(
    MAY("since", INTEGER_IN(1, SOURCES_EDITION)),
    MAY("version", &schema_line),
    MAY("operation", &schema_line),
    MAY("from", &schema_line),
    MAY("before", &schema_line),
    MAY("event_timed", &schema_flag),
    MAY("profile", &schema_line),
    MAY("why_not", &schema_text),
    MAY("later", LIST_OF(&schema_any, 1, 0)),
    MAY("corrects", &schema_flag),
    MAY("versions", MAP_OF(&schema_line, &schema_line)))};

static const struct json_schema source_schema = {FIELDS(
    MUST("name", &schema_line),
    MUST("harness", &schema_line),
    MUST("format", NAME_FROM(problem_format_names)),
    MAY("names_problems", &schema_flag),
    MAY("matched_ratio", NUMBER_IN(0, 1)),
    MAY("libraries", LIST_OF(&schema_line, 1, 0)),
    MAY("not_libraries", LIST_OF(&schema_line, 1, 0)),
    MUST("profiles", LIST_OF(&schema_any, 1, 0)),
    MAY("software", LIST_OF(&schema_any, 1, 0)),
    MAY("shapes", LIST_OF(OBJECT(
        MAY("operation", &schema_line),
        MAY("compiler", ONE_OF("cute", "helion", "flashinfer")),
        MAY("cases", LIST_OF(MAP_OF(&schema_line, &schema_natural), 1, 0)),
        MAY("bytes", &schema_line),
        MAY("host_bytes", &schema_line),
        MAY("inputs_ns", &schema_line),
        MAY("reference_ns", &schema_line)), 1, 0)),
    MAY("software_runner", &schema_line))};
/* clang-format on */

static int read_periods(struct sources *sources, const json_t *list, struct periods *periods,
                        struct error *err)
{
    size_t index;
    json_t *entry;

    periods->items = arena_calloc(&sources->arena, json_array_size(list), sizeof(struct period));
    json_array_foreach (list, index, entry) {
        struct period *period = &periods->items[periods->count++];

        if (json_schema_check(entry, &period_schema, "", err) < 0)
            return -1;
        *period = (struct period){
            .since = json_doc_integer(entry, "since", 1),
            .version = json_doc_text(entry, "version"),
            .operation = json_doc_text(entry, "operation"),
            .from = json_doc_text(entry, "from"),
            .before = json_doc_text(entry, "before"),
            .event_timed = json_doc_flag(entry, "event_timed"),
            .profile = sources_profile_named(sources, json_doc_text(entry, "profile")),
            .why_not = json_doc_text(entry, "why_not"),
            .corrects = json_doc_flag(entry, "corrects"),
            .versions = {json_doc_at(entry, "versions")},
        };
        if (!period->profile && json_doc_text(entry, "profile"))
            return FAIL(err, "there is no profile %s", json_doc_text(entry, "profile"));
        if (period->from)
            *LIST_ADD(&sources->dates) = period->from;
        if (period->before)
            *LIST_ADD(&sources->dates) = period->before;
        if (read_periods(sources, json_doc_at(entry, "later"), &period->later, err) < 0)
            return -1;
    }
    return 0;
}

static int read_source(struct sources *sources, const struct embedded *file, struct error *err)
{
    json_t *document =
        arena_take_json(&sources->arena, json_doc_parse(file->data, file->size, 1, err));
    struct source *source = LIST_ADD(&sources->all);

    if (!document || json_schema_check(document, &source_schema, "", err) < 0)
        return -1;
    *source = (struct source){
        .name = json_doc_text(document, "name"),
        .harness = json_doc_text(document, "harness"),
        .convention = {(enum problem_format)text_index(problem_format_names,
                                                       json_doc_text(document, "format")),
                       json_doc_flag(document, "names_problems"),
                       json_doc_number(document, "matched_ratio", tolerance_default.matched_ratio)},
        .libraries = {json_doc_at(document, "libraries")},
        .not_libraries = {json_doc_at(document, "not_libraries")},
        .shapes = json_doc_at(document, "shapes"),
        .software_runner = json_doc_text(document, "software_runner"),
    };
    if (read_periods(sources, json_doc_at(document, "profiles"), &source->profiles, err) < 0)
        return -1;
    return read_periods(sources, json_doc_at(document, "software"), &source->software, err);
}

static void abort_on_fault(int result, const char *file, const struct error *err)
{
    if (result == 0)
        return;
    fprintf(stderr, "%s: %s\n", file, err->text);
    abort();
}

void sources_load(struct sources *sources)
{
    struct error err;
    size_t index;
    json_t *document;

    sources->shipped = arena_take_json(&sources->arena, profile_load_shipped());
    json_array_foreach (sources->shipped, index, document)
        abort_on_fault(profile_decode(document, LIST_ADD(&sources->profiles), &err),
                       "profiles.json", &err);
    for (size_t i = 0; i < COUNT_OF(embedded_sources); i++)
        abort_on_fault(read_source(sources, &embedded_sources[i], &err), embedded_sources[i].name,
                       &err);
}

void sources_free(struct sources *sources)
{
    arena_clear(&sources->arena);
    free(sources->profiles.items);
    free(sources->all.items);
    free(sources->dates.items);
}

const struct source *sources_by_harness(const struct sources *sources, const char *harness)
{
    EACH (source, sources->all)
        if (text_equal(source->harness, harness))
            return source;
    return NULL;
}

const struct profile *sources_profile_named(const struct sources *sources, const char *name)
{
    EACH (profile, sources->profiles)
        if (text_equal(profile->name, name))
            return profile;
    return NULL;
}

const struct profile *sources_profile(const struct sources *sources, const struct digest *digest)
{
    EACH (profile, sources->profiles)
        if (digest_equal(&profile->digest, digest))
            return profile;
    return NULL;
}
