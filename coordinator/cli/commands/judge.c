#include "coordinator/cli/cli.h"
#include "coordinator/import/intake.h"

struct gathered {
    json_t *specs; /* By digest. */
    json_t *names; /* Of those manifests. */
    json_t *runs;
};

static int take(void *context, const struct manifest *manifest, const struct listing *listing,
                struct error *err)
{
    struct gathered *gathered = context;

    (void)listing;
    json_object_set_new(gathered->names, manifest->digest.text, json_string(manifest->name));
    json_object_set(manifest->kind == MANIFEST_RUN ? gathered->runs : gathered->specs,
                    manifest->digest.text, manifest->spec);
    return json_object_size(gathered->runs) > 1 ? FAIL(err, "it holds more than one record") : 0;
}

static const json_t *named_by(const json_t *by_digest, const json_t *spec, const char *key)
{
    return json_object_get(by_digest, json_doc_text_or(spec, key, ""));
}

static int find_profile(const struct arguments *arguments, const struct sources *sources,
                        const json_t *run, const struct gathered *gathered, struct profile *profile,
                        struct error *err)
{
    const json_t *workload = named_by(gathered->specs, run, "workloadDigest");
    const struct protocol_key key = protocol_key_of(
        run, named_by(gathered->specs, run, "protocolDigest"),
        named_by(gathered->specs, run, "environmentDigest"),
        json_string_value(named_by(gathered->names, workload, "operationSpecDigest")));
    struct protocol_match match;

    if (argument_flag(arguments, "profile"))
        return profile_find(sources->shipped, argument_text(arguments, "profile"), profile, err);
    if (!key.protocol)
        return FAIL(err, "the record's protocol is not in its file; name a profile with --profile");
    if (protocols_match(sources, &key, &match, err) < 0)
        return FAIL_WRAP(err, "the record cannot be judged without --profile");
    *profile = *match.profile;
    return 0;
}

static int read_trials(const char *path, const json_t *workload, const struct profile *profile,
                       struct timings *timings, struct error *err)
{
    json_auto_t *document = json_doc_read(path, RESULT_BYTES_MAX, err);
    const size_t cases =
        json_doc_at(workload, "cases") ? json_array_size(json_doc_at(workload, "cases")) : 1;

    if (!document)
        return -1;
    if (!json_doc_at(document, "cases"))
        return FAIL(err, "%s: expected {\"cases\": [{\"trials\": [[ns, ...], ...]}, ...]}", path);
    if (timings_decode(json_doc_at(document, "cases"), timings, err) < 0)
        return FAIL_WRAP(err, "%s", path);
    if (workload && timings->cases.count != cases &&
        !(timings->cases.count == 1 && profile->aggregate == AGGREGATE_LAST))
        return FAIL(err, "%s has %zu case%s, and the record has %zu", path, timings->cases.count,
                    text_plural((int64_t)timings->cases.count), cases);
    return 0;
}

static void report(const struct arguments *arguments, const struct timings *timings,
                   const struct profile *profile, double claimed_ns)
{
    const struct estimate estimate = timings_estimate(timings, profile);
    const char *verdict = verdict_names[verdict_of_interval(&estimate, claimed_ns, profile->band)];
    json_auto_t *document =
        json_pack("{ss sf sf sf sf sf ss sI}", "verdict", verdict, "claimed_ns", claimed_ns,
                  "measured_ns", estimate.measured_ns, "low_ns", estimate.low_ns, "high_ns",
                  estimate.high_ns, "band", profile->band, "profile", profile->name, "trials",
                  (json_int_t)timings_trial_count(timings));

    if (cli_print_json(arguments, document))
        return;
    command_print("%s\nMeasured  %s, with a 90%% interval from %s to %s over %zu trials\n", verdict,
                  text_latency(estimate.measured_ns).text, text_latency(estimate.low_ns).text,
                  text_latency(estimate.high_ns).text, timings_trial_count(timings));
    command_print("Claimed   %s, with a band from %s to %s under %s\n",
                  text_latency(claimed_ns).text,
                  text_latency(claimed_ns / (1 + profile->band)).text,
                  text_latency(claimed_ns * (1 + profile->band)).text, profile->name);
}

static int run(const struct arguments *arguments, struct error *err)
{
    const char *path = arguments->operands.items[0];
    json_auto_t *specs = json_object();
    json_auto_t *runs = json_object();
    json_auto_t *names = json_object();
    struct gathered gathered = {specs, names, runs};
    struct intake intake = {take, &gathered};
    AUTO(sources_free) struct sources sources = {0};
    AUTO(timings_free) struct timings timings = {0};
    struct profile profile;

    if (!argument_flag(arguments, "trials"))
        return FAIL_AS(err, ERROR_USAGE, "missing --trials FILE");
    if (text_equal(path, "-") && text_equal(argument_text(arguments, "trials"), "-"))
        return FAIL_AS(err, ERROR_USAGE, "only one of the two files can be standard input");
    if (intake_file(path, &intake, err) < 0)
        return -1;

    const json_t *record = json_object_iter_value(json_object_iter(runs));
    if (!record || manifest_claim_ns(record) <= 0)
        return FAIL(err, "%s holds no record that claims a latency", path);
    sources_load(&sources);
    if (find_profile(arguments, &sources, record, &gathered, &profile, err) < 0 ||
        read_trials(argument_text(arguments, "trials"),
                    json_object_get(specs, json_doc_text(record, "workloadDigest")), &profile,
                    &timings, err) < 0)
        return -1;
    report(arguments, &timings, &profile, manifest_claim_ns(record));
    return EXIT_DONE;
}

const struct command judge_command = {
    .name = "judge",
    .operands = "RECORD_FILE",
    .operands_min = 1,
    .operands_max = 1,
    .summary = "Work out the verdict that some trials would give a record",
    .details = "It needs no database, and stores nothing. The trials are\n"
               "{\"cases\": [{\"trials\": [[ns, ...], ...]}, ...]}, at least three for each case.",
    .options = {OPTIONS(
                    {"trials", "FILE", "the samples"},
                    {"profile", "NAME", "the profile (default: that of the record's protocol)"}),
                command_json_option},
    .run = run,
};
