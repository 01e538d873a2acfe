#include "coordinator/catalog/protocols.h"

#include <assert.h>
#include <fnmatch.h>
#include <string.h>

#include "common/rerun/bundle.h"
#include "embedded/protocols.h"

static void list_dates(const json_t *harness, struct strings *dates)
{
    static const char *const bounds[] = {"from", "before"};
    size_t index;
    json_t *row;

    json_array_foreach (doc_at(harness, "rows"), index, row) {
        for (size_t i = 0; i < COUNT_OF(bounds); i++) {
            const char *date = doc_text(row, bounds[i]);

            if (date && !strings_has(dates, date))
                strings_add(dates, date);
        }
    }
}

void protocols_load(struct protocols *protocols)
{
    struct error err;
    size_t index;
    json_t *document;

    *protocols = (struct protocols){
        .harnesses = doc_parse(embedded_protocols[0].data, embedded_protocols[0].size, 1, &err),
        .profiles = profile_load_shipped(),
    };
    assert(protocols->harnesses);
    json_array_foreach (protocols->harnesses, index, document)
        list_dates(document, &protocols->dates);
    json_array_foreach (protocols->profiles, index, document) {
        const int decoded = profile_decode(document, LIST_ADD(&protocols->decoded), &err);

        assert(decoded == 0);
    }
}

void protocols_free(struct protocols *protocols)
{
    json_decref(protocols->harnesses);
    json_decref(protocols->profiles);
    free(protocols->decoded.items);
    strings_free(&protocols->dates);
}

size_t protocols_era(const struct protocols *protocols, const char *date)
{
    size_t era = 0;

    EACH (bound, protocols->dates)
        era += strcmp(date, *bound) >= 0;
    return era;
}

static const json_t *find_harness(const struct protocols *protocols, const char *name)
{
    size_t index;
    json_t *harness;

    json_array_foreach (protocols->harnesses, index, harness)
        if (text_equal(doc_text(harness, "harness"), name))
            return harness;
    return NULL;
}

static const json_t *find_row(const json_t *harness, const char *version, const char *operation,
                              const char *date)
{
    size_t index;
    json_t *row;

    json_array_foreach (doc_at(harness, "rows"), index, row)
        if (text_equal(doc_text_or(row, "version", version), version) &&
            fnmatch(doc_text_or(row, "operation", "*"), operation, FNM_EXTMATCH) == 0 &&
            strcmp(date, doc_text_or(row, "from", "0")) >= 0 &&
            strcmp(date, doc_text_or(row, "before", "A")) < 0)
            return row;
    return NULL;
}

int protocols_match(const struct protocols *protocols, const json_t *protocol_spec,
                    const char *operation, const char *date, struct protocol_match *match,
                    struct error *err)
{
    const char *name = doc_text(protocol_spec, "harness.name");
    const char *version = doc_text_or(protocol_spec, "harness.version", "");
    const json_t *harness = find_harness(protocols, name);
    const json_t *row = find_row(harness, version, operation ? operation : "", date);
    const char *wanted = text_equal(name, BUNDLE_HARNESS) ? version : doc_text(row, "profile");

    *match = (struct protocol_match){.not_libraries = doc_at(harness, "not_libraries"),
                                     .format = doc_text(harness, "format")};
    EACH (profile, protocols->decoded)
        if (text_equal(profile->name, wanted))
            match->profile = profile;
    if (match->profile)
        return 0;
    if (doc_text(row, "why_not"))
        return FAIL(err, "%s", doc_text(row, "why_not"));
    error_set(err, ERROR_FAILED, "no profile follows its harness, %s%s%s", name,
              *version ? " " : "", version);
    return harness && operation ? FAIL_WRAP(err, "for %s on %.10s", operation, date) : -1;
}
