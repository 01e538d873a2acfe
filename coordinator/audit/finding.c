#include "coordinator/audit/finding.h"

#include <inttypes.h>

#include "common/profile/sampling.h"
#include "coordinator/audit/package_check.h"

/* What is wrong here is the operator's entry, and not the envelope. */
#define FAIL_ENTRY(finding, err, ...)                                             \
    (TEXT_COPY((finding)->path.text, FOLDER_FACTS), (void)FAIL(err, __VA_ARGS__), \
     FAIL_WRAP(err, "rerun %" PRId64, (finding)->entry->id))

static int open_envelope(struct audit *audit, struct finding *finding, struct error *err)
{
    AUTO(buffer_free) struct buffer envelope = {0};
    const struct rerun *rerun = &finding->rerun;

    if (audit_read(audit, finding->path.text, RESULT_BYTES_MAX, &envelope, err) < 0 ||
        rerun_open(envelope.data, envelope.size, &finding->key->key, &finding->rerun, err) < 0)
        return -1;
    if (!text_equal(digest_of(envelope.data, envelope.size).text, finding->entry->envelope))
        return FAIL(err, "its bytes do not have the digest that it is named for");
    if (!text_equal(rerun->record.text, finding->original->digest))
        return FAIL(err, "it was signed for the record %s, and is listed under %s",
                    rerun->record.text, finding->original->digest);
    /* By what is signed, since the same statement can be wrapped in many ways. */
    if (audit_seen_before(audit, "nonce %s %s", rerun->record.text, rerun->nonce.text))
        return FAIL(err, "it repeats another rerun of attempt %" PRId64, rerun->attempt);
    return 0;
}

/* A task's cases have the places of its suite's, but equal ones have that of the first. */
static bool times_last_case_alone(const struct finding *finding, const json_t *suite)
{
    const struct timings *timings = &finding->rerun.outcome.timings;

    return timings->cases.count == 1 && protocols_runs_last_case(&finding->original->match) &&
           json_equal(json_doc_at(json_array_get(suite, timings->cases.items[0].index), "axes"),
                      json_doc_at(json_array_get(suite, json_array_size(suite) - 1), "axes"));
}

/* An operator writes the order, and could ask for the quick cases only. */
static int check_samples(const struct finding *finding, struct error *err)
{
    const struct timings *timings = &finding->rerun.outcome.timings;
    const struct profile *profile = finding->profile;
    const json_t *suite = json_doc_at(finding->original->workload, "cases");
    const size_t cases =
        suite && !times_last_case_alone(finding, suite) ? json_array_size(suite) : 1;

    if (finding->rerun.outcome.status != RUN_PASSED)
        return 0;
    if (timings->cases.count != cases)
        return FAIL(err, "it times %zu of the record's %zu cases", timings->cases.count, cases);
    if (timings_trial_count(timings) > TRIALS_MAX)
        return FAIL(err, "it has more than %d trials", TRIALS_MAX);
    if (!profile || !digest_equal(&profile->digest, &finding->rerun.profile))
        return 0;
    EACH (timed, timings->cases) {
        size_t times = 0;
        size_t alike = 0;

        /* Only cases with the same axes can be one case of the problem. */
        for (size_t i = 0; i < cases; i++) {
            const json_t *own = json_array_get(suite, (size_t)(timed - timings->cases.items));

            times += timings->cases.items[i].index == timed->index;
            alike += timings->cases.items[i].index == timed->index &&
                     (!suite || json_equal(json_doc_at(json_array_get(suite, i), "axes"),
                                           json_doc_at(own, "axes")));
        }
        if (alike < times)
            return FAIL(err, "its case %zu stands for cases that differ", timed->index);
        EACH (samples, timed->trials)
            if (sampling_check_count(profile, samples->count, err) < 0)
                return FAIL_WRAP(err, "case %zu", timed->index);
    }
    return 0;
}

static int read_messages(struct finding *finding, struct error *err)
{
    json_t *messages = finding->entry->messages;
    struct error why;

    if (messages && rerun_read_messages(&finding->rerun, messages, &why) < 0)
        return FAIL_ENTRY(finding, err, "%s", why.text);
    return 0;
}

/* A rerun is audited under the profile that it ran, if its record has ever had that one. */
static int find_profile(struct audit *audit, struct finding *finding, struct error *err)
{
    const struct original *original = finding->original;
    const struct digest *ran = &finding->rerun.profile;
    const enum profile_standing standing =
        original->match.profile ? protocols_standing(&audit->sources, &original->key, ran)
                                : PROFILE_FOREIGN;

    finding->profile = standing == PROFILE_FOREIGN ? original->match.profile
                                                   : sources_profile(&audit->sources, ran);
    finding->wrong_profile = standing == PROFILE_WRONG;
    if (finding->wrong_profile && finding->valid && finding->verdict != VERDICT_INCOMPARABLE)
        return FAIL_ENTRY(finding, err,
                          "its profile %s is wrong for the record, and the export "
                          "still counts it",
                          finding->profile->name);
    /* An incomparable one may have run another profile than its job's. */
    if (!finding->wrong_profile && finding->verdict != VERDICT_INCOMPARABLE &&
        finding->entry->lapse == LAPSE_IS_WRONG_PROFILE)
        return FAIL_ENTRY(finding, err,
                          "it is set aside for its profile, which is not a wrong one");
    return 0;
}

/* The first format has no such approvals. */
static int check_sandbox(const struct audit *audit, struct finding *finding, struct error *err)
{
    const bool lacks = finding->rerun.slot.is_unsandboxed && !finding->key->may_lack_sandbox;

    if (lacks && finding->valid && audit->facts.version > 1)
        return FAIL_ENTRY(finding, err,
                          "it ran without a sandbox, for which its key is not approved, and the "
                          "export still counts it");
    if (!lacks && finding->entry->lapse == LAPSE_IS_UNSANDBOXED)
        return FAIL_ENTRY(finding, err, "it is set aside for its sandbox, and needs no other");
    return 0;
}

static struct judgement judge_under(const struct audit *audit, const struct finding *finding,
                                    bool first_health_rule)
{
    const json_t *added = audit->facts.added_device_names;

    return original_judge(finding->original, finding->profile, &finding->rerun,
                          json_object_get(added, finding->original->product), first_health_rule);
}

static int judge(struct audit *audit, struct finding *finding, struct error *err)
{
    const struct judgement *judgement = &finding->judgement;

    finding->judgement = judge_under(audit, finding, audit->facts.version == 1);
    /* The coordinator also knows the lease and the campaign's libraries, which are not signed. */
    if (finding->verdict == VERDICT_INCOMPARABLE)
        return 0;
    /* A stored verdict never changes, and only the operator knows under which rule it was given. */
    if (finding->verdict != judgement->verdict &&
        finding->verdict == judge_under(audit, finding, true).verdict)
        return 0;
    if (finding->valid && finding->verdict != judgement->verdict)
        return FAIL(err, "rerun %" PRId64 " is listed as %s, but what was signed gives %s%s%s",
                    finding->entry->id, verdict_names[finding->verdict],
                    verdict_names[judgement->verdict], *judgement->reason ? ": " : "",
                    judgement->reason);
    finding->verdict = judgement->verdict;
    return 0;
}

int finding_make(struct audit *audit, struct finding *finding, struct error *err)
{
    const struct listed_rerun *entry = finding->entry;
    const char *key = entry->signing_key;

    finding->path = folder_envelope_path(entry->envelope);
    finding->key = keyring_find(&audit->keyring, key);
    finding->verdict = entry->verdict;
    finding->valid = entry->lapse == LAPSE_NONE;
    if (!finding->key)
        return FAIL_ENTRY(finding, err, "its key %s is not in " FOLDER_KEYS, key);
    if (!finding->key->trusted)
        return FAIL(err, "its key %s is not among those that you named", key);
    if (finding->key->revoked && finding->valid)
        return FAIL(err, "its key %s is revoked, and the export still counts it", key);
    if (!finding->key->revoked && entry->lapse == LAPSE_IS_REVOKED)
        return FAIL_ENTRY(finding, err, "it is set aside as revoked, and its key is not");
    if (audit_seen_before(audit, "rerun %" PRId64, entry->id))
        return FAIL_ENTRY(finding, err, "it is listed twice");
    if (open_envelope(audit, finding, err) < 0 || read_messages(finding, err) < 0 ||
        find_profile(audit, finding, err) < 0 || check_sandbox(audit, finding, err) < 0 ||
        check_samples(finding, err) < 0 || judge(audit, finding, err) < 0)
        return -1;
    if (entry->other_software && verdict_weight(finding->verdict) == WEIGHT_REFUTING &&
        !original_had_other_software(finding->original, &finding->rerun))
        return FAIL_ENTRY(finding, err,
                          "it is set aside for its software, and signs the record's own versions");
    if (finding->is_ground)
        return 0;
    EACH (vouch, finding->record->vouches)
        if (text_equal(vouch->solution, finding->rerun.solution.text))
            finding->vouch = vouch;
    return package_check_rerun(audit, finding, err);
}

const char *finding_time(const struct finding *finding)
{
    return finding->entry->stored_at ?: finding->rerun.finished_at.text;
}
