#include "coordinator/publish/submission.h"

#include <inttypes.h>
#include <math.h>

#include "coordinator/audit/finding.h"
#include "coordinator/publish/yaml_text.h"

static json_t *make_protocol(const struct rerun *rerun, const struct profile *profile)
{
    const char *name = profile ? profile->name : "unknown";
    AUTO_FREE char *slug = xasprintf(RERUN_SOURCE "-%s", name);

    /* clang-format off */
    return manifest_make_take(MANIFEST_PROTOCOL, slug, NULL, json_pack(
        "{s{ss ss} s{ss sb ss} s{sb} s{ss ss+}}",
        "harness", "name", SUBMISSION_HARNESS, "version", name,
        "measurement",
            "timer", profile ? timer_names[profile->timer] : name,
            "compileIncluded", false,
            "primaryStatistic", profile ? aggregate_names[profile->aggregate] : name,
        "devicePolicy", "clocksLocked", clocks_locked(&rerun->slot.clocks),
        "comparability", "family", "reprise_rerun",
            "notes", "The geometric mean of fresh-process trials under the profile ",
                rerun->profile.text));
    /* clang-format on */
}

/* A bundle of format 1 has every rerun, and KernelIndex ranks whatever has passed. */
static enum run_status status_of(const struct finding *finding)
{
    if (!finding->valid)
        return RUN_REVOKED;
    if (finding->verdict == VERDICT_INCOMPARABLE || finding->verdict == VERDICT_UNCLEAN)
        return RUN_INCOMPLETE_EVIDENCE;
    return finding->rerun.outcome.status;
}

static json_t *whole_ns(double ns)
{
    return json_real(fmin(round(ns), JSON_DOC_INTEGER_MAX));
}

static void add_statistics(json_t *spec, const struct finding *finding, json_t *artifact)
{
    const struct timings *timings = &finding->rerun.outcome.timings;
    const struct estimate *estimate = &finding->judgement.estimate;
    json_int_t samples = 0;

    EACH (timed, timings->cases)
        EACH (trial, timed->trials)
            samples += (json_int_t)trial->count;
    /* clang-format off */
    json_object_set_new(spec, "timing", json_pack("{ss sI s{so} sO}",
        "primaryStatistic", aggregate_names[finding->profile->aggregate],
        "samples", samples,
        "latencyNs", "mean", whole_ns(estimate->measured_ns),
        "rawSamples", artifact));
    /* The schema has a place only for a 95% interval. */
    json_object_set_new(json_doc_at(spec, "sourceNative"), "metrics", json_pack("{so so so sI}",
        "claimed_ns", whole_ns(finding->original->claimed_ns),
        "interval90_low_ns", whole_ns(estimate->low_ns),
        "interval90_high_ns", whole_ns(estimate->high_ns),
        "trials", (json_int_t)timings_trial_count(timings)));
    /* clang-format on */
}

static json_t *make_run(const struct finding *finding, const struct digest *protocol)
{
    const struct original *original = finding->original;
    const struct digest short_digest = digest_short(original->digest);
    AUTO_FREE char *name =
        xasprintf("rerun-%" PRId64 "-of-%s", finding->entry->id, short_digest.text);
    AUTO_FREE char *title = xasprintf("Rerun of %s", short_digest.text);
    json_auto_t *artifact =
        json_pack("{ss ss}", "uri", finding->path.text, "digest", finding->entry->envelope);

    /* clang-format off */
    json_t *spec = json_pack("{sO sO ss ss ss s{ss sO* ss} s{sO} ss}",
        "implementationDigest", json_doc_at(original->run, "spec.implementationDigest"),
        "workloadDigest", json_doc_at(original->run, "spec.workloadDigest"),
        "protocolDigest", protocol->text,
        "environmentDigest", finding->rerun.slot.environment.digest.text,
        "status", run_status_names[status_of(finding)],
        "sourceNative", "source", RERUN_SOURCE,
            "benchmark", json_doc_at(original->run, "spec.sourceNative.benchmark"),
            "externalId", original->digest,
        "evidence", finding->rerun.outcome.status == RUN_PASSED ? "rawSamples" : "logs", artifact,
        "observedAt", finding_time(finding));
    /* clang-format on */
    if (finding->judgement.estimate.measured_ns > 0)
        add_statistics(spec, finding, artifact);

    json_t *run = manifest_make_take(MANIFEST_RUN, name, title, spec);
    json_object_set_new(json_doc_at(run, "metadata"), "labels",
                        json_pack("{ss ss}", "rerun_of", original->digest, "verdict",
                                  verdict_names[finding->verdict]));
    return run;
}

int submission_add(struct audit *audit, const struct finding *finding, struct buffer *digests,
                   struct error *err)
{
    const struct profile *profile = sources_profile(&audit->sources, &finding->rerun.profile);
    json_auto_t *protocol = make_protocol(&finding->rerun, profile);
    AUTO(buffer_free) struct buffer text = {0};
    struct manifest checked;

    if (manifest_check(protocol, "protocol", &checked, err) < 0)
        return -1;

    json_auto_t *run = make_run(finding, &checked.digest);
    if (manifest_check(run, "run", &checked, err) < 0)
        return -1;

    json_auto_t *entry = json_pack("[{sO sO sO}]", "run", run, "protocol", protocol, "environment",
                                   finding->rerun.slot.environment.document);
    yaml_text_append(entry, 1, &text);
    shelf_put(&audit->runs, text.data, text.size);
    buffer_join(digests, ",", checked.digest.text);
    return 0;
}
