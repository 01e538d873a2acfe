#include "coordinator/audit/audit.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "coordinator/audit/assumptions.h"
#include "coordinator/audit/finding.h"
#include "coordinator/audit/submission.h"

enum {
    KEYS_BYTES_MAX = 16 << 20
};

static json_t *plain_text(const char *text)
{
    AUTO_FREE char *clean = text ? text_clean(text, strlen(text), "") : NULL;

    return clean && *clean ? json_string(clean) : json_null();
}

static PRINTF(1, 0) json_t *formatted(const char *format, va_list arguments)
{
    AUTO_FREE char *text = NULL;

    if (vasprintf(&text, format, arguments) < 0)
        abort();
    return plain_text(text);
}

void audit_add_problem(struct audit *audit, const char *file, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    json_array_append_new(audit->problems, json_pack("{so so}", "file", plain_text(file), "problem",
                                                     formatted(format, arguments)));
    va_end(arguments);
}

void audit_assume(struct audit *audit, const struct finding *finding, const char *kind,
                  const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    json_array_append_new(audit->assumptions,
                          json_pack("{ss ss* sO* so}", "kind", kind, "record",
                                    finding ? finding->original->digest : NULL, "rerun",
                                    finding ? json_doc_at(finding->entry, "id") : NULL, "text",
                                    formatted(format, arguments)));
    va_end(arguments);
}

bool audit_seen_before(struct audit *audit, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    json_auto_t *key = formatted(format, arguments);
    va_end(arguments);

    const bool seen = json_object_get(audit->seen, json_string_value(key)) != NULL;
    json_object_set_new(audit->seen, json_string_value(key), json_true());
    return seen;
}

int audit_read(struct audit *audit, const char *path, size_t bytes_max, struct buffer *content,
               struct error *err)
{
    json_object_set_new(audit->paths, path, json_true());
    return folder_read(audit->folder, path, bytes_max, content, err);
}

static int read_originals(struct audit *audit, struct error *err)
{
    AUTO(buffer_free) struct buffer text = {0};

    if (audit_read(audit, FOLDER_ORIGINALS, FOLDER_FILE_BYTES_MAX, &text, err) < 0)
        return -1;
    for (size_t at = 0, line = 1; at < text.size; line++) {
        const size_t length = strcspn(text.data + at, "\n");
        json_auto_t *document = json_doc_parse(text.data + at, length, line, err);
        struct manifest manifest;

        if (!document)
            return -1;
        if (manifest_check(document, "", &manifest, err) < 0)
            return FAIL_WRAP(err, "line %zu", line);
        json_object_set(audit->manifests, manifest.digest.text, document);
        at += length + 1;
    }
    return 0;
}

/* Rounded, so that the last bit of another machine's logarithm does not show. */
static json_t *latency(double ns)
{
    return ns > 0 && isfinite(ns * 10) ? json_real(round(ns * 10) / 10) : json_null();
}

static const char *why_not_counted(const struct finding *finding)
{
    if (!finding->valid)
        return json_doc_text(finding->entry, "set_aside.why");
    return verdict_weight(finding->verdict) == WEIGHT_NOTHING ? verdict_names[finding->verdict]
                                                              : NULL;
}

static json_t *verdict_row(const struct finding *finding)
{
    const struct rerun *rerun = &finding->rerun;
    const struct estimate *estimate = &finding->judgement.estimate;
    const bool overruled = finding->verdict != finding->judgement.verdict;

    /* clang-format off */
    return json_pack("{ss sO so so ss so sb so so so so so so sI so ss ss ss ss ss}",
        "record", finding->original->digest,
        "rerun", json_doc_at(finding->entry, "id"),
        "campaign", plain_text(json_doc_text(finding->entry, "campaign")),
        "worker", plain_text(finding->key->worker),
        "verdict", verdict_names[finding->verdict],
        "reason", plain_text(overruled ? json_doc_text(finding->entry, "reason")
                                       : finding->judgement.reason),
        "counted", !why_not_counted(finding),
        "why_not", plain_text(why_not_counted(finding)),
        "operator_reason", plain_text(json_doc_text(finding->entry, "set_aside.reason")),
        "claimed_ns", latency(finding->original->claimed_ns),
        "measured_ns", latency(estimate->measured_ns),
        "low_ns", latency(estimate->low_ns),
        "high_ns", latency(estimate->high_ns),
        "trials", (json_int_t)timings_trial_count(&rerun->outcome.timings),
        "device_name", plain_text(rerun->slot.name),
        "binding", binding_names[rerun->binding],
        "host", rerun->host.text,
        "device", rerun->device.text,
        "finished_at", rerun->finished_at.text,
        "envelope", finding->path.text);
    /* clang-format on */
}

/* A record's reruns, counted in three ways. */
struct tallies {
    struct history stated;
    struct history without_voids; /* As signed: nothing is set aside or overruled. */
    struct history without_word;  /* Each doubt is held against the record. */
};

static void tallies_free(struct tallies *tallies)
{
    free(tallies->stated.reruns.items);
    free(tallies->without_voids.reruns.items);
    free(tallies->without_word.reruns.items);
}

static void tally(struct tallies *tallies, const struct finding *finding, bool assumed)
{
    const struct rerun *rerun = &finding->rerun;
    /* A rerun that names no fleet shares one with no other. */
    const struct witness witness = {
        finding->key->witness, rerun->host, rerun->device,
        *rerun->fleet.text ? rerun->fleet : json_doc_digest_at(finding->entry, "envelope")};
    /* Anyone can see that a profile was wrong, so that lapse takes nobody's word. */
    const enum verdict as_signed =
        finding->wrong_profile ? VERDICT_INCOMPARABLE : finding->judgement.verdict;
    const bool beyond_doubt = finding->valid && finding->verdict == as_signed && !assumed;

    *LIST_ADD(&tallies->stated.reruns) =
        (struct evidence){finding->verdict, finding->valid, .witness = witness};
    *LIST_ADD(&tallies->without_voids.reruns) =
        (struct evidence){as_signed, true, .witness = witness};
    *LIST_ADD(&tallies->without_word.reruns) =
        (struct evidence){as_signed, beyond_doubt || verdict_weight(as_signed) != WEIGHT_CONFIRMING,
                          .witness = witness};
}

static json_t *level_row(const struct original *original, const struct tallies *tallies)
{
    const struct standing standing = level_derive(&tallies->stated);

    /* clang-format off */
    return json_pack("{ss so so so so ss? ss sb sb si sI si si si ss ss}",
        "record", original->digest,
        "name", plain_text(json_doc_text(original->run, "metadata.name")),
        "title", plain_text(json_doc_text(original->run, "metadata.title")),
        "hardware", plain_text(original->product),
        "claimed_ns", latency(original->claimed_ns),
        "profile", original->match.profile ? original->match.profile->name : NULL,
        "level", level_names[standing.level],
        "disputed", standing.disputed,
        "reproduced_by_kernelindex", standing.level >= LEVEL_VERIFIED,
        "independent_replication_count", standing.independent,
        "reruns", (json_int_t)tallies->stated.reruns.count,
        "confirming", standing.confirming,
        "refuting", standing.refuting,
        "vetoes", standing.vetoes,
        "level_without_voids", level_names[level_derive(&tallies->without_voids).level],
        "level_without_word", level_names[level_derive(&tallies->without_word).level]);
    /* clang-format on */
}

static void audit_rerun(struct audit *audit, struct finding *finding, struct tallies *tallies)
{
    struct error err;

    if (finding_make(audit, finding, &err) < 0 || submission_add(audit, finding, &err) < 0) {
        audit_add_problem(audit, finding->path.text, "%s", err.text);
    } else {
        tally(tallies, finding, assumptions_of_rerun(audit, finding));
        json_array_append_new(audit->verdicts, verdict_row(finding));
    }
    rerun_free(&finding->rerun);
}

static void audit_record(struct audit *audit, const json_t *record)
{
    const char *digest = json_doc_text(record, "record");
    const json_t *reruns = json_doc_at(record, "reruns");
    AUTO(tallies_free) struct tallies tallies = {0};
    struct original original;
    struct error err;

    if (audit_seen_before(audit, "record %s", digest)) {
        audit_add_problem(audit, FOLDER_FACTS, "it lists the record %s twice", digest);
        return;
    }
    if (original_find(audit->manifests, &audit->protocols, audit->edition, digest,
                      json_array_size(reruns) > 0, &original, &err) < 0) {
        audit_add_problem(audit, FOLDER_ORIGINALS, "%s", err.text);
        return;
    }
    tallies.stated.reproducible = original.reproducible;
    tallies.without_voids.reproducible = original.reproducible;
    tallies.without_word.reproducible = original.reproducible;
    for (size_t i = 0; i < json_array_size(reruns); i++)
        audit_rerun(
            audit,
            &(struct finding){&original, json_doc_at(record, "vouches"), json_array_get(reruns, i)},
            &tallies);
    if (original.match.profile)
        json_object_set(audit->profiles, original.match.profile->digest.text,
                        original.match.profile->document);
    json_array_append_new(audit->levels, level_row(&original, &tallies));
}

/* Returns the file at fault, or NULL. */
static const char *read_facts(struct audit *audit, json_t **keys, struct error *err)
{
    json_object_set_new(audit->paths, FOLDER_FACTS, json_true());
    json_object_set_new(audit->paths, FOLDER_KEYS, json_true());
    if (!(audit->facts = arena_take_json(&audit->arena, folder_read_facts(audit->folder, err))))
        return FOLDER_FACTS;
    audit->edition = json_doc_integer(audit->facts, "edition", 1);
    *keys = arena_take_json(&audit->arena, folder_read_json(audit->folder, FOLDER_KEYS, err));
    if (!*keys || keyring_add_listed(&audit->keyring, *keys, err) < 0)
        return FOLDER_KEYS;
    return read_originals(audit, err) < 0 ? FOLDER_ORIGINALS : NULL;
}

int audit_run(struct audit *audit, const char *folder, const char *keys_path, struct error *err)
{
    json_t **objects[] = {&audit->manifests, &audit->seen, &audit->paths, &audit->parts,
                          &audit->profiles};
    json_t **lists[] = {&audit->problems, &audit->levels, &audit->verdicts, &audit->assumptions};
    json_t *keys = NULL;

    audit->folder = folder;
    for (size_t i = 0; i < COUNT_OF(objects); i++)
        *objects[i] = arena_take_json(&audit->arena, json_object());
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        *lists[i] = arena_take_json(&audit->arena, json_array());
    protocols_load(&audit->protocols);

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

    const json_t *records = json_doc_at(audit->facts, "records");
    for (size_t i = 0; i < json_array_size(records); i++)
        audit_record(audit, json_array_get(records, i));
    return 0;
}

void audit_close(struct audit *audit)
{
    arena_clear(&audit->arena);
    protocols_free(&audit->protocols);
    keyring_free(&audit->keyring);
    strings_free(&audit->runs);
    free(audit->unpacked.items);
    *audit = (struct audit){0};
}
