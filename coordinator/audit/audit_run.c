#include "coordinator/audit/audit_run.h"

#include <string.h>

#include "coordinator/audit/assumptions.h"
#include "coordinator/audit/finding.h"
#include "coordinator/audit/grounds.h"
#include "coordinator/audit/pairings.h"
#include "coordinator/audit/tables.h"
#include "coordinator/publish/submission.h"

enum {
    KEYS_BYTES_MAX = 16 << 20,
    RECORD_MANIFESTS_MAX = 8, /* A record has six. A digest of the wrong kind may start a chain. */
};

static size_t *place_of(struct audit *audit, const char *digest)
{
    return memo_at_text(&audit->manifest_places, digest, sizeof(size_t));
}

static int shelve_original(struct audit *audit, const char *text, size_t size, size_t line,
                           struct error *err)
{
    /* Its canonical form may be a little longer than what was imported. */
    if (size > (size_t)4 * MANIFEST_BYTES_MAX)
        return FAIL(err, "line %zu: larger than the limit of 1 MiB for a manifest", line);

    json_auto_t *document = json_doc_parse(text, size - (text[size - 1] == '\n'), line, err);
    struct manifest manifest;

    if (!document)
        return -1;
    if (manifest_check(document, "", &manifest, err) < 0)
        return FAIL_WRAP(err, "line %zu", line);
    *place_of(audit, manifest.digest.text) = 1 + tables_shelve(&audit->manifests, document);
    return 0;
}

static int read_originals(struct audit *audit, struct error *err)
{
    FILE *file = folder_open(audit->folder, FOLDER_ORIGINALS, err);
    AUTO_FREE char *text = NULL;
    size_t capacity = 0;
    ssize_t size = 0;
    int result = 0;

    *audit_accounts_for(audit, FOLDER_ORIGINALS) = true;
    if (!file)
        return -1;
    for (size_t line = 1; result == 0 && (size = getline(&text, &capacity, file)) > 0; line++)
        result = shelve_original(audit, text, (size_t)size, line, err);
    if (result == 0 && !feof(file))
        result = FAIL_ERRNO(err, "cannot read it");
    (void)fclose(file);
    return result;
}

/* Adds the manifest, if the export has it, and those that it names. */
static void take_manifests(struct audit *audit, const char *digest, json_t *manifests)
{
    static const char *const links[] = {"spec.implementationDigest", "spec.workloadDigest",
                                        "spec.protocolDigest", "spec.environmentDigest",
                                        "spec.operationSpecDigest"};
    const size_t place = digest ? *place_of(audit, digest) : 0;

    if (place == 0 || json_object_get(manifests, digest))
        return;

    json_t *document = tables_take(&audit->manifests, place - 1);
    json_object_set_new(manifests, digest, document);
    for (size_t i = 0; i < COUNT_OF(links) && json_object_size(manifests) < RECORD_MANIFESTS_MAX;
         i++)
        take_manifests(audit, json_doc_text(document, links[i]), manifests);
}

static struct original summary_of(struct audit *audit, const struct original *original)
{
    return (struct original){
        .digest = original->digest,
        .name = arena_strdup(&audit->arena, original->name),
        .title = original->title ? arena_strdup(&audit->arena, original->title) : NULL,
        .product = original->product ? arena_strdup(&audit->arena, original->product) : NULL,
        .claimed_ns = original->claimed_ns,
        .reproducible = original->reproducible,
        .match.profile = original->match.profile,
    };
}

/* A record's reruns, counted in the three ways of `struct audited_record`. */
struct tallies {
    struct history stated;
    struct history without_voids;
    struct history without_word;
};

static void tallies_free(struct tallies *tallies)
{
    free(tallies->stated.reruns.items);
    free(tallies->without_voids.reruns.items);
    free(tallies->without_word.reruns.items);
}

static void tally(struct tallies *tallies, const struct finding *finding, struct evidence stated,
                  bool assumed)
{
    /* Anyone can see that a profile was wrong, so that lapse takes nobody's word. */
    const enum verdict as_signed =
        finding->wrong_profile ? VERDICT_INCOMPARABLE : finding->judgement.verdict;
    const bool confirms = verdict_weight(as_signed) == WEIGHT_CONFIRMING;
    struct evidence evidence = stated;

    evidence.verdict = as_signed;
    evidence.valid = true;
    *LIST_ADD(&tallies->without_voids.reruns) = evidence;
    evidence.valid = !confirms || (finding->valid && finding->verdict == as_signed && !assumed);
    evidence.unproven &= confirms;
    *LIST_ADD(&tallies->without_word.reruns) = evidence;
}

struct record_findings {
    struct finding *items;
    size_t count;
};

static void findings_free(struct record_findings *findings)
{
    EACH (finding, *findings)
        rerun_free(&finding->rerun);
    free(findings->items);
}

/* Keeps the findings that hold, each with its entry in the history. */
static void make_findings(struct audit *audit, struct finding blank,
                          struct record_findings *findings, struct history *history)
{
    EACH (entry, blank.record->reruns) {
        struct finding finding = blank;
        struct error err;

        finding.entry = entry;
        if (finding_make(audit, &finding, &err) < 0) {
            audit_add_problem(audit, finding.path.text, "%s", err.text);
            rerun_free(&finding.rerun);
            continue;
        }
        *LIST_ADD(findings) = finding;
        *LIST_ADD(&history->reruns) = grounds_evidence(audit, &finding);
    }
}

static bool find_original(struct audit *audit, const struct listed_record *record,
                          json_t *manifests, struct original *original)
{
    struct error err;

    if (audit_seen_before(audit, "record %s", record->digest)) {
        audit_add_problem(audit, FOLDER_FACTS, "it lists the record %s twice", record->digest);
        return false;
    }
    take_manifests(audit, record->digest, manifests);
    if (original_find(manifests, &audit->sources, audit->facts.edition, record->digest,
                      record->reruns.count > 0, original, &err) < 0) {
        audit_add_problem(audit, FOLDER_ORIGINALS, "%s", err.text);
        return false;
    }
    return true;
}

static void add_profile(struct audit *audit, const struct profile *profile)
{
    if (profile)
        json_object_set(audit->profiles, profile->digest.text, profile->document);
}

static void publish_record(struct audit *audit, const struct record_findings *findings,
                           const struct history *history, struct audited_record *record)
{
    AUTO(buffer_free) struct buffer digests = {0};
    struct error err;

    record->attestation = publication_attest(history, &record->standing);
    EACH (finding, *findings) {
        const size_t place = (size_t)(finding - findings->items);
        const bool listed =
            audit->facts.version == 1 ||
            (!finding->record->withdrawn &&
             publication_lists(history, &record->standing, &history->reruns.items[place]));

        if (listed && submission_add(audit, finding, &digests, &err) < 0)
            audit_add_problem(audit, finding->path.text, "%s", err.text);
        /* As it was stored and so published. A lapsed one may be judged otherwise today. */
        record->was_judged |= verdict_weight(finding->entry->verdict) != WEIGHT_NOTHING;
        if (place == record->attestation.first) {
            record->device_name = arena_strdup(&audit->arena, finding->rerun.slot.name);
            record->vouched = finding->rerun.binding == BINDING_VOUCHED;
        }
    }
    record->listed_runs = arena_strdup(&audit->arena, buffer_text(&digests));
}

static int audit_record(struct audit *audit, const struct listed_record *record, bool is_ground,
                        struct error *err)
{
    struct standing (*derive)(const struct history *) =
        audit->facts.rules > 1 ? level_derive : level_derive_by_first_rules;
    const size_t first_verdict = audit->verdicts.count;
    json_auto_t *manifests = json_object();
    AUTO(tallies_free) struct tallies tallies = {0};
    AUTO(findings_free) struct record_findings findings = {0};
    struct original original;

    if (!find_original(audit, record, manifests, &original))
        return 0;
    make_findings(audit, (struct finding){&original, record, .is_ground = is_ground}, &findings,
                  &tallies.stated);
    EACH (finding, findings)
        if (audit->observer.take && audit->observer.take(audit->observer.context, finding, err) < 0)
            return -1;
    if (is_ground)
        return 0;
    pairings_note_record(audit, record, &original);
    EACH (finding, findings) {
        const struct evidence *stated = &tallies.stated.reruns.items[finding - findings.items];

        pairings_note_rerun(audit, finding, stated);
        finding->set_aside = level_set_aside(&tallies.stated, stated);
        add_profile(audit, sources_profile(&audit->sources, &finding->rerun.profile));

        const bool assumed = assumptions_of_rerun(audit, finding);
        tally(&tallies, finding, *stated, grounds_were_lifted(audit, finding, stated) || assumed);

        json_auto_t *row = tables_verdict_row(finding);
        tables_shelve(&audit->verdicts, row);
    }
    tallies.stated.reproducible = original.reproducible;
    tallies.without_voids.reproducible = original.reproducible;
    tallies.without_word.reproducible = original.reproducible;
    add_profile(audit, original.match.profile);

    struct audited_record audited = {
        .original = summary_of(audit, &original),
        .reruns = findings.count,
        .standing = derive(&tallies.stated),
        .without_voids = derive(&tallies.without_voids).level,
        .without_word = derive(&tallies.without_word).level,
        .first_verdict = first_verdict,
    };
    publish_record(audit, &findings, &tallies.stated, &audited);
    *LIST_ADD(&audit->records) = audited;
    return 0;
}

/* Returns the file at fault, or NULL. */
static const char *read_facts(struct audit *audit, json_t **keys, struct error *err)
{
    *audit_accounts_for(audit, FOLDER_FACTS) = *audit_accounts_for(audit, FOLDER_KEYS) = true;
    if (facts_read(audit->folder, &audit->arena, &audit->facts, err) < 0)
        return FOLDER_FACTS;
    *keys = arena_take_json(&audit->arena, folder_read_json(audit->folder, FOLDER_KEYS, err));
    if (!*keys || keyring_add_listed(&audit->keyring, *keys, err) < 0)
        return FOLDER_KEYS;
    return read_originals(audit, err) < 0 ? FOLDER_ORIGINALS : NULL;
}

int audit_run(struct audit *audit, const char *folder, const char *keys_path, struct error *err)
{
    json_t *keys = NULL;

    audit->folder = folder;
    audit->profiles = arena_take_json(&audit->arena, json_object());
    sources_load(&audit->sources);

    const char *at_fault = read_facts(audit, &keys, err);
    if (at_fault) {
        audit_add_problem(audit, at_fault, "%s", err->text);
        return 0;
    }
    if (keys_path &&
        !(keys = arena_take_json(&audit->arena, json_doc_read(keys_path, KEYS_BYTES_MAX, err))))
        return -1;
    if (keyring_trust(&audit->keyring, keys, err) < 0)
        return FAIL_WRAP(err, "%s", keys_path ? keys_path : FOLDER_KEYS);
    assumptions_of_export(audit, keys_path);
    grounds_begin(audit);
    pairings_begin(audit);
    EACH (record, audit->facts.records)
        if (audit_record(audit, record, false, err) < 0)
            return -1;
    EACH (record, audit->facts.grounds)
        if (audit_record(audit, record, true, err) < 0)
            return -1;
    if (audit->problems.count == 0)
        grounds_check(audit);
    pairings_finish(audit);
    return 0;
}
