#include "coordinator/sources/protocols.h"

#include <assert.h>
#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "common/rerun/bundle.h"
#include "embedded/protocols.h"

static void list_dates(const json_t *rows, struct strings *dates)
{
    static const char *const bounds[] = {"from", "before"};
    size_t index;
    json_t *row;

    json_array_foreach (rows, index, row) {
        for (size_t i = 0; i < COUNT_OF(bounds); i++) {
            const char *date = json_doc_text(row, bounds[i]);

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
        .harnesses =
            json_doc_parse(embedded_protocols[0].data, embedded_protocols[0].size, 1, &err),
        .profiles = profile_load_shipped(),
    };
    assert(protocols->harnesses);
    json_array_foreach (protocols->harnesses, index, document) {
        list_dates(json_doc_at(document, "rows"), &protocols->dates);
        list_dates(json_doc_at(document, "software"), &protocols->dates);
    }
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

struct protocol_key protocol_key_of(const json_t *run, const json_t *protocol,
                                    const json_t *environment, const char *operation_name)
{
    return (struct protocol_key){
        .protocol = protocol,
        .operation = json_doc_text_or(run, "sourceNative.benchmark", operation_name),
        .date = json_doc_text(run, "observedAt"),
        .latency_ms = json_doc_number(run, "sourceNative.metrics.latency_ms", 0),
        .runner = json_doc_text(environment, "hardware.formFactor"),
    };
}

/* Under CUPTI a latency is the mean of three medians of whole nanoseconds, and so a whole number
 * of sixths of one, but for the rounding of doubles. Events give the noise of a float. */
bool protocols_event_timed(double latency_ms)
{
    const double sixths = latency_ms * 6e6;

    return fabs(sixths - round(sixths)) > fabs(sixths) * 1e-13;
}

static const json_t *find_harness(const struct protocols *protocols, const struct protocol_key *key)
{
    size_t index;
    json_t *harness;

    json_array_foreach (protocols->harnesses, index, harness)
        if (text_equal(json_doc_text(harness, "harness"),
                       json_doc_text(key->protocol, "harness.name")))
            return harness;
    return NULL;
}

static bool matches(const json_t *holder, const char *name, const char *text)
{
    return fnmatch(json_doc_text_or(holder, name, "*"), text ? text : "", FNM_EXTMATCH) == 0;
}

/* For the entries of `rows`, `later` and `software`. */
static bool applies(const json_t *row, const struct protocol_key *key)
{
    const char *version = json_doc_text_or(key->protocol, "harness.version", "");

    return (key->edition == 0 || json_doc_integer(row, "since", 1) <= key->edition) &&
           text_equal(json_doc_text_or(row, "version", version), version) &&
           matches(row, "operation", key->operation) &&
           strcmp(key->date, json_doc_text_or(row, "from", "0")) >= 0 &&
           strcmp(key->date, json_doc_text_or(row, "before", "A")) < 0 &&
           (!json_doc_flag(row, "event_timed") || protocols_event_timed(key->latency_ms));
}

static const json_t *find_row(const json_t *harness, const struct protocol_key *key)
{
    size_t index;
    json_t *row;

    json_array_foreach (json_doc_at(harness, "rows"), index, row)
        if (applies(row, key))
            return row;
    return NULL;
}

static const json_t *find_last(const json_t *rows, const struct protocol_key *key)
{
    for (size_t i = json_array_size(rows); i-- > 0;)
        if (applies(json_array_get(rows, i), key))
            return json_array_get(rows, i);
    return NULL;
}

int protocols_match(const struct protocols *protocols, const struct protocol_key *key,
                    struct protocol_match *match, struct error *err)
{
    const char *name = json_doc_text(key->protocol, "harness.name");
    const char *version = json_doc_text_or(key->protocol, "harness.version", "");
    const json_t *harness = find_harness(protocols, key);
    const json_t *row = find_row(harness, key);
    const json_t *later = find_last(json_doc_at(row, "later"), key);
    const char *wanted =
        text_equal(name, BUNDLE_HARNESS) ? version : json_doc_text(later ? later : row, "profile");

    *match = (struct protocol_match){.not_libraries = json_doc_at(harness, "not_libraries"),
                                     .format = json_doc_text(harness, "format")};
    if (matches(harness, "software_runner", key->runner))
        match->software = json_doc_at(find_last(json_doc_at(harness, "software"), key), "versions");
    EACH (profile, protocols->decoded)
        if (text_equal(profile->name, wanted))
            match->profile = profile;
    if (match->profile)
        return 0;
    if (json_doc_text(row, "why_not"))
        return FAIL(err, "%s", json_doc_text(row, "why_not"));
    error_set(err, ERROR_FAILED, "no profile follows its harness, %s%s%s", name,
              *version ? " " : "", version);
    return harness && key->operation ? FAIL_WRAP(err, "for %s on %.10s", key->operation, key->date)
                                     : -1;
}

const struct profile *protocols_profile(const struct protocols *protocols,
                                        const struct digest *digest)
{
    EACH (profile, protocols->decoded)
        if (digest_equal(&profile->digest, digest))
            return profile;
    return NULL;
}

enum profile_standing protocols_standing(const struct protocols *protocols,
                                         const struct protocol_key *key,
                                         const struct digest *profile)
{
    const struct profile *shipped = protocols_profile(protocols, profile);
    const json_t *row = find_row(find_harness(protocols, key), key);
    struct protocol_match match;
    struct error ignored;
    size_t index;
    json_t *later;

    if (!shipped || protocols_match(protocols, key, &match, &ignored) < 0)
        return PROFILE_FOREIGN;
    if (match.profile == shipped)
        return PROFILE_CURRENT;

    enum profile_standing standing = text_equal(json_doc_text(row, "profile"), shipped->name)
                                         ? PROFILE_REPLACED
                                         : PROFILE_FOREIGN;
    json_array_foreach (json_doc_at(row, "later"), index, later) {
        if (!applies(later, key))
            continue;
        if (text_equal(json_doc_text(later, "profile"), shipped->name))
            standing = PROFILE_REPLACED;
        else if (standing == PROFILE_REPLACED && json_doc_flag(later, "corrects"))
            standing = PROFILE_WRONG;
    }
    return standing;
}
