#include "coordinator/audit/grounds.h"

#include <inttypes.h>

#include "coordinator/evidence/inquiry.h"

struct named_rerun {
    const char *record; /* NULL until it is found. */
    double claimed_ns;
    struct evidence evidence;
};

static struct named_rerun *named_at(struct audit *audit, int64_t id)
{
    return memo_at(&audit->named, &id, sizeof(id), sizeof(struct named_rerun));
}

static int64_t number_of(struct audit *audit, const char *text)
{
    int64_t *number = memo_at_text(&audit->numbers, text, sizeof(*number));

    if (*number == 0)
        *number = ++audit->last_number;
    return *number;
}

static const struct stated_device **device_at(struct audit *audit, const char *hash)
{
    return memo_at_text(&audit->devices, hash, sizeof(struct stated_device *));
}

static void note_named(struct audit *audit, const json_t *ids)
{
    for (size_t i = 0; i < json_array_size(ids); i++)
        (void)named_at(audit, json_doc_integer(json_array_get(ids, i), "", 0));
}

void grounds_begin(struct audit *audit)
{
    EACH (device, audit->facts.devices) {
        if (*device_at(audit, device->hash))
            audit_add_problem(audit, FOLDER_FACTS, "it lists the device %s twice", device->hash);
        *device_at(audit, device->hash) = device;
        note_named(audit, device->reruns);
    }
    EACH (doubt, audit->facts.doubts)
        note_named(audit, doubt->reruns);
}

/* As if it had not been lifted. */
static struct doubt doubt_of(struct audit *audit, const struct stated_doubt *listed)
{
    struct doubt doubt = {listed->kind, listed->cause};

    if (listed->kind == DOUBT_WORKER)
        doubt.worker = number_of(audit, listed->subject);
    else if (digest_is_valid(listed->subject))
        doubt.key = digest_from_text(listed->subject);
    if (listed->solution)
        doubt.package = number_of(audit, listed->solution);
    return doubt;
}

/* A doubt names a worker as the export does, whichever workers the auditor takes for one. */
static struct evidence as_doubts_see(struct audit *audit, const struct finding *finding,
                                     struct evidence rerun)
{
    rerun.witness.worker = number_of(audit, finding->key->worker);
    return rerun;
}

static struct evidence unmarked(struct audit *audit, const struct finding *finding)
{
    const struct rerun *rerun = &finding->rerun;
    const struct profile *profile = finding->profile;

    return (struct evidence){
        .verdict = finding->verdict,
        .valid = true,
        /* A rerun that names no fleet shares one with no other. */
        .witness = {finding->key->witness, rerun->host, rerun->device,
                    *rerun->fleet.text ? rerun->fleet : digest_from_text(finding->entry->envelope),
                    rerun->boot},
        .other_software = finding->entry->other_software && audit->facts.rules > 1,
        .refused = rerun->outcome.refused,
        .id = finding->entry->id,
        .attempt = rerun->attempt,
        .problem_key = problem_key(&rerun->problem, profile ? &profile->digest : &rerun->profile,
                                   finding->original->product ?: ""),
        .package = number_of(audit, rerun->solution.text),
        .status = rerun->outcome.status,
        .measured_ns = finding->judgement.estimate.measured_ns,
        .band = profile ? profile->band : 0,
    };
}

struct evidence grounds_evidence(struct audit *audit, const struct finding *finding)
{
    struct evidence rerun = unmarked(audit, finding);
    const struct evidence seen = as_doubts_see(audit, finding, rerun);
    struct named_rerun *named = memo_find(&audit->named, &rerun.id, sizeof(rerun.id));

    /* It showed what it did, even if it has lapsed or come into doubt since. */
    if (named)
        *named = (struct named_rerun){finding->record->digest, finding->original->claimed_ns, seen};
    else if (finding->is_ground)
        audit_add_problem(audit, FOLDER_FACTS, "no proof and no doubt names rerun %" PRId64,
                          rerun.id);
    rerun.valid = finding->valid;
    if (audit->facts.rules == 1 || finding->is_ground)
        return rerun;
    audit_seen_before(audit, "subject %s", rerun.witness.device.text);
    audit_seen_before(audit, "subject %s", rerun.problem_key.text);

    /* Leaving a device out of the list neither makes a match count, nor silences a refutation. */
    const struct stated_device *device = *device_at(audit, rerun.witness.device.text);
    rerun.unproven =
        device ? device->trust == TRUST_UNPROVEN : finding->judgement.verdict == VERDICT_MATCH;
    EACH (listed, audit->facts.doubts) {
        const struct doubt doubt = doubt_of(audit, listed);

        rerun.doubted |= !listed->lifted && doubt_covers(&doubt, &seen);
    }
    return rerun;
}

bool grounds_were_lifted(struct audit *audit, const struct finding *finding,
                         const struct evidence *rerun)
{
    const struct evidence seen = as_doubts_see(audit, finding, *rerun);

    if (!finding->valid || finding->set_aside != ASIDE_NONE ||
        verdict_weight(finding->verdict) == WEIGHT_NOTHING)
        return false;
    EACH (listed, audit->facts.doubts) {
        const struct doubt doubt = doubt_of(audit, listed);

        if (listed->lifted && doubt_covers(&doubt, &seen)) {
            audit_assume(audit, finding, "lifted",
                         "doubt %" PRId64 ", on its %s, was lifted by %s: %s", listed->id,
                         doubt_kind_names[listed->kind], listed->lift.by ?: "an operator",
                         listed->lift.reason ?: "");
            return true;
        }
    }
    return false;
}

bool grounds_bear_on(struct audit *audit, const struct stated_doubt *doubt)
{
    return doubt->kind != DOUBT_WORKER && audit_seen_before(audit, "subject %s", doubt->subject);
}

struct named_records {
    struct inquiry_records records;
    LIST(const char *) digests;
};

static void named_records_free(struct named_records *found)
{
    EACH (record, found->records)
        free(record->history.reruns.items);
    free(found->records.items);
    free(found->digests.items);
}

/* False if a rerun is not in the export, or is named twice. */
static bool collect(struct audit *audit, const json_t *ids, struct named_records *found)
{
    for (size_t i = 0; i < json_array_size(ids); i++) {
        const struct named_rerun *named =
            named_at(audit, json_doc_integer(json_array_get(ids, i), "", 0));
        size_t place = 0;

        if (!named->record)
            return false;
        while (place < found->digests.count &&
               !text_equal(found->digests.items[place], named->record))
            place++;
        if (place == found->digests.count) {
            *LIST_ADD(&found->digests) = named->record;
            *LIST_ADD(&found->records) = (struct inquiry_record){named->claimed_ns};
        }

        struct history *history = &found->records.items[place].history;
        EACH (other, history->reruns)
            if (other->id == named->evidence.id)
                return false;
        *LIST_ADD(&history->reruns) = named->evidence;
    }
    return true;
}

/* Only the leader knew which other devices it could still have asked, so none is demanded. */
static struct inquiry_answer ask_about_device(const struct named_records *found,
                                              struct digest device)
{
    return inquire_device(&found->records, &(struct device_question){device, .exhausted = true});
}

static void check_device(struct audit *audit, const struct stated_device *device)
{
    AUTO(named_records_free) struct named_records found = {0};
    const char *start = device->hash + sizeof(DIGEST_PREFIX) - 1;

    if (device->trust == TRUST_LONE || device->trust == TRUST_EARLIER)
        audit_assume(audit, NULL, "unchecked",
                     "the device %.6s measures right; nothing has checked it against another",
                     start);
    if (device->trust < TRUST_AGREED)
        return;

    const bool whole = collect(audit, device->reruns, &found);
    AUTO(inquiry_answer_free)
    struct inquiry_answer answer = ask_about_device(&found, digest_from_text(device->hash));
    if (!whole || answer.conclusion !=
                      (device->trust == TRUST_AGREED ? CONCLUSION_AGREES : CONCLUSION_PEER_DOUBT))
        audit_add_problem(audit, FOLDER_FACTS,
                          "the reruns that it names do not prove the device %s", device->hash);
    else if (answer.records < PROOF_RECORDS)
        audit_assume(audit, NULL, "few_records",
                     "the device %.6s could be compared on no more than %d record%s", start,
                     answer.records, text_plural(answer.records));
}

static void check_doubt(struct audit *audit, const struct stated_doubt *listed)
{
    AUTO(named_records_free) struct named_records found = {0};
    const struct doubt doubt = doubt_of(audit, listed);
    const bool whole = collect(audit, listed->reruns, &found);
    AUTO(inquiry_answer_free)
    struct inquiry_answer answer =
        doubt.kind == DOUBT_DEVICE ? ask_about_device(&found, doubt.key)
        : doubt.kind == DOUBT_WORKER
            ? inquire_worker(&found.records, doubt.worker)
            : inquire_problem(&found.records, &doubt.key, ~(1U << doubt.cause));

    if (!whole || answer.conclusion != CONCLUSION_DOUBT || answer.cause != doubt.cause ||
        answer.package != doubt.package)
        audit_add_problem(audit, FOLDER_FACTS,
                          "the reruns that it names do not show doubt %" PRId64 ", on a %s",
                          listed->id, doubt_kind_names[listed->kind]);
}

void grounds_check(struct audit *audit)
{
    EACH (device, audit->facts.devices)
        check_device(audit, device);
    EACH (doubt, audit->facts.doubts)
        check_doubt(audit, doubt);
}
