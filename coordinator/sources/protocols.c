#include "coordinator/sources/protocols.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "common/rerun/bundle.h"

const char *protocols_era(const struct sources *sources, const char *date)
{
    const char *start = "0";

    EACH (bound, sources->dates)
        if (strcmp(*bound, date) <= 0 && strcmp(*bound, start) > 0)
            start = *bound;
    return start;
}

struct protocol_key protocol_key_of(const json_t *run, const json_t *protocol,
                                    const json_t *environment, const char *operation_name)
{
    return (struct protocol_key){
        .protocol = protocol,
        .environment = environment,
        .operation = json_doc_text_or(run, "sourceNative.benchmark", operation_name),
        .date = json_doc_text(run, "observedAt"),
        .event_timed =
            protocols_event_timed(json_doc_number(run, "sourceNative.metrics.latency_ms", 0)),
        .is_rerun = text_equal(json_doc_text(run, "sourceNative.source"), RERUN_SOURCE),
        .lacks_claim = manifest_claim_ns(run) <= 0,
    };
}

/* Under CUPTI a latency is the mean of three medians of whole nanoseconds, and so a whole number
 * of sixths of one, but for the rounding of doubles. Events give the noise of a float. */
bool protocols_event_timed(double latency_ms)
{
    const double sixths = latency_ms * 6e6;

    return fabs(sixths - round(sixths)) > fabs(sixths) * 1e-13;
}

static bool matches(const char *glob, const char *text)
{
    return !glob || fnmatch(glob, text ? text : "", FNM_EXTMATCH) == 0;
}

static const char *version_of(const struct protocol_key *key)
{
    return json_doc_text_or(key->protocol, "harness.version", "");
}

static bool applies(const struct period *period, const struct protocol_key *key)
{
    return (key->edition == 0 || period->since <= key->edition) &&
           (!period->version || text_equal(period->version, version_of(key))) &&
           (!period->from || strcmp(key->date, period->from) >= 0) &&
           (!period->before || strcmp(key->date, period->before) < 0) &&
           (!period->event_timed || key->event_timed) && matches(period->operation, key->operation);
}

static const struct period *find_first(const struct periods *periods,
                                       const struct protocol_key *key)
{
    EACH (period, *periods)
        if (applies(period, key))
            return period;
    return NULL;
}

static const struct period *find_last(const struct periods *periods, const struct protocol_key *key)
{
    for (size_t i = periods->count; i-- > 0;)
        if (applies(&periods->items[i], key))
            return &periods->items[i];
    return NULL;
}

static const struct profile *find_profile(const struct sources *sources,
                                          const struct source *source,
                                          const struct protocol_key *key, struct error *err)
{
    const char *harness = json_doc_text(key->protocol, "harness.name");
    const char *version = version_of(key);
    const struct period *period = source ? find_first(&source->profiles, key) : NULL;
    const struct period *later = period ? find_last(&period->later, key) : NULL;
    const struct profile *own =
        text_equal(harness, BUNDLE_HARNESS) ? sources_profile_named(sources, version) : NULL;

    if (own || later)
        return own ? own : later->profile;
    if (period && period->profile)
        return period->profile;
    if (period) {
        error_set(err, ERROR_FAILED, "%s", period->why_not);
        return NULL;
    }
    error_set(err, ERROR_FAILED, "no profile follows its harness, %s%s%s", harness,
              *version ? " " : "", version);
    if (source && key->operation)
        error_wrap(err, "for %s on %.10s", key->operation, key->date);
    return NULL;
}

int protocols_match(const struct sources *sources, const struct protocol_key *key,
                    struct protocol_match *match, struct error *err)
{
    const struct source *source =
        sources_by_harness(sources, json_doc_text(key->protocol, "harness.name"));
    const char *product = json_doc_text(key->environment, "hardware.product");
    enum device_kind kind;

    *match = (struct protocol_match){source};
    if (key->is_rerun)
        return FAIL(err, "it is a rerun that Reprise exported, and no claim of its own; rerun the "
                         "record that it is about");
    if (!key->protocol)
        return FAIL(err, "its protocol is known only by its digest");

    const struct profile *profile = find_profile(sources, source, key, err);
    if (!profile)
        return -1;
    if (environment_device_kind(key->environment, &kind) &&
        (kind != profile->device || !profile_clocks(profile, product, &match->clocks)))
        return FAIL(err, "the profile %s does not cover %s", profile->name, product);
    if (key->lacks_claim)
        return FAIL(err, "it claims no latency");
    match->profile = profile;

    const struct period *dated = source ? find_last(&source->software, key) : NULL;
    if (dated &&
        matches(source->software_runner, json_doc_text(key->environment, "hardware.formFactor")))
        match->software = dated->versions;
    return 0;
}

enum profile_standing protocols_standing(const struct sources *sources,
                                         const struct protocol_key *key,
                                         const struct digest *profile)
{
    const struct profile *shipped = sources_profile(sources, profile);
    struct protocol_match match;
    struct error ignored;

    if (!shipped || protocols_match(sources, key, &match, &ignored) < 0)
        return PROFILE_FOREIGN;
    if (match.profile == shipped || !match.source)
        return match.profile == shipped ? PROFILE_CURRENT : PROFILE_FOREIGN;

    const struct period *period = find_first(&match.source->profiles, key);
    enum profile_standing standing =
        period->profile == shipped ? PROFILE_REPLACED : PROFILE_FOREIGN;
    EACH (later, period->later) {
        if (!applies(later, key))
            continue;
        if (later->profile == shipped)
            standing = PROFILE_REPLACED;
        else if (standing == PROFILE_REPLACED && later->corrects)
            standing = PROFILE_WRONG;
    }
    return standing;
}

bool protocols_runs_last_case(const struct protocol_match *match)
{
    return match->source && match->profile && match->profile->aggregate == AGGREGATE_LAST;
}
