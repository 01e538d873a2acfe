#include "common/rerun/rerun.h"

#define STATEMENT_TYPE "https://in-toto.io/Statement/v1"
#define PREDICATE_TYPE "urn:reprise:rerun:v1"

static bool is_hash(const char *text)
{
    uint8_t bytes[32];

    return hex_decode(bytes, sizeof(bytes), text);
}

/* clang-format off */
static const struct json_schema statement_schema = {FIELDS(
    MUST("_type", ONE_OF(STATEMENT_TYPE)),
    MUST("subject", LIST_OF(OPEN_OBJECT(MUST("digest", OPEN_OBJECT(
        MUST("sha256", SCHEMA(SCHEMA_TEXT, .accepts = is_hash,
                              .expected = "64 hex digits"))))), 1, 1)),
    MUST("predicateType", ONE_OF(PREDICATE_TYPE)),
    MUST("predicate", OPEN_OBJECT(
        MUST("attempt", &schema_counting),
        MUST("nonce", SCHEMA(SCHEMA_TEXT, 32, 32)),
        MUST("problem", &schema_digest),
        MUST("solution", &schema_digest),
        MUST("profile", &schema_digest),
        MUST("binding", NAME_FROM(binding_names)),
        MAY("fleet", &schema_digest),
        MUST("host", &schema_digest),
        MAY("boot", &schema_digest),
        MUST("device", &schema_digest),
        MUST("slot", &schema_any),
        MUST("health", &health_schema),
        MUST("finished_at", &schema_instant),
        MUST("status", NAME_FROM(run_status_names)),
        MAY("seconds", &phases_schema),
        MAY("error_max", &schema_not_negative),
        MAY("sandbox_refusal", &schema_flag),
        MAY("detail", &schema_text)))),
    .open = true};
/* clang-format on */

json_t *rerun_encode(const struct rerun *rerun)
{
    const struct outcome *outcome = &rerun->outcome;
    json_t *slot = json_copy(rerun->slot.document);
    char detail[RERUN_DETAIL_BYTES_MAX];

    json_object_del(slot, "id");
    TEXT_COPY(detail, outcome->detail ? outcome->detail : "");

    /* clang-format off */
    return json_pack(
        "{ss s[{ss s{ss}}] ss s{sI ss ss ss ss ss ss* ss ss* ss so so ss ss so* so* so* so* so*}}",
        "_type", STATEMENT_TYPE,
        "subject", "name", "record", "digest", "sha256", digest_hex(&rerun->record),
        "predicateType", PREDICATE_TYPE,
        "predicate",
            "attempt", (json_int_t)rerun->attempt,
            "nonce", rerun->nonce.text,
            "problem", rerun->problem.text,
            "solution", rerun->solution.text,
            "profile", rerun->profile.text,
            "binding", binding_names[rerun->binding],
            "fleet", *rerun->fleet.text ? rerun->fleet.text : NULL,
            "host", rerun->host.text,
            "boot", *rerun->boot.text ? rerun->boot.text : NULL,
            "device", rerun->device.text,
            "slot", slot,
            "health", health_encode(&rerun->health),
            "finished_at", rerun->finished_at.text,
            "status", run_status_names[outcome->status],
            "seconds", phases_encode(&rerun->phases),
            "error_max", outcome->error_max > 0 ? json_real(outcome->error_max) : NULL,
            "sandbox_refusal", outcome->refused ? json_true() : NULL,
            "detail", *detail ? json_doc_clean_text(detail) : NULL,
            "cases", outcome->status == RUN_PASSED ? timings_encode(&outcome->timings) : NULL);
    /* clang-format on */
}

int rerun_read_messages(struct rerun *rerun, json_t *messages, struct error *err)
{
    const json_t *predicate = json_doc_at(rerun->statement, "predicate");
    const char *detail = messages_text(predicate, messages, "detail");
    const char *fault = messages_text(predicate, messages, "hardware_fault");
    const char *calibration = messages_text(predicate, messages, "calibration");
    const char *unread = messages_text(predicate, messages, "unread");

    if (messages_check(predicate, messages, err) < 0)
        return -1;
    rerun->lacks_messages = !messages && messages_expected(predicate);
    free(rerun->outcome.detail);
    rerun->outcome.detail = detail ? xstrdup(detail) : NULL;
    TEXT_COPY(rerun->health.hardware_fault, fault ? fault : "");
    TEXT_COPY(rerun->health.calibration, calibration ? calibration : "");
    TEXT_COPY(rerun->health.unread, unread ? unread : "");
    return 0;
}

static bool take_cases(struct json_fast *fast, void *timings)
{
    return timings_skim(fast, timings);
}

/* Nearly all of a statement is samples. Where it can, this reads them straight into timings. */
static json_t *parse_statement(const char *text, size_t size, struct timings *timings,
                               struct error *err)
{
    static const char *const path[] = {"predicate", "cases", NULL};
    json_t *document =
        size > 0
            ? json_fast_document(&(struct json_fast){text, text + size, path, take_cases, timings})
            : NULL;

    if (!text_equal(json_doc_text(document, "predicate.status"), run_status_names[RUN_PASSED]))
        timings_free(timings);
    return document ? document : json_doc_parse(text, size, 1, err);
}

int rerun_decode(const void *statement, size_t size, struct rerun *rerun, struct error *err)
{
    *rerun = (struct rerun){0};

    json_t *document = parse_statement(statement, size, &rerun->outcome.timings, err);
    rerun->statement = document;
    if (!document || json_schema_check(document, &statement_schema, "", err) < 0)
        return -1;

    json_t *predicate = json_doc_at(document, "predicate");
    TEXT_FORMAT(
        rerun->record.text, DIGEST_PREFIX "%s",
        json_doc_text(json_array_get(json_doc_at(document, "subject"), 0), "digest.sha256"));
    rerun->attempt = json_doc_integer(predicate, "attempt", 0);
    TEXT_COPY(rerun->nonce.text, json_doc_text(predicate, "nonce"));
    rerun->problem = json_doc_digest_at(predicate, "problem");
    rerun->solution = json_doc_digest_at(predicate, "solution");
    rerun->profile = json_doc_digest_at(predicate, "profile");
    rerun->binding = (enum binding)text_index(binding_names, json_doc_text(predicate, "binding"));
    rerun->fleet = json_doc_digest_at(predicate, "fleet");
    rerun->host = json_doc_digest_at(predicate, "host");
    rerun->boot = json_doc_digest_at(predicate, "boot");
    rerun->device = json_doc_digest_at(predicate, "device");
    rerun->health = health_decode(json_doc_at(predicate, "health"));
    TEXT_COPY(rerun->finished_at.text, json_doc_text(predicate, "finished_at"));
    rerun->outcome.status =
        (enum run_status)text_index(run_status_names, json_doc_text(predicate, "status"));
    rerun->phases = phases_decode(json_doc_at(predicate, "seconds"));
    rerun->outcome.error_max = json_number_value(json_doc_at(predicate, "error_max"));
    rerun->outcome.refused = json_doc_flag(predicate, "sandbox_refusal");
    if (rerun->outcome.status == RUN_INCOMPLETE_EVIDENCE || rerun->outcome.status == RUN_REVOKED)
        return FAIL(err, "predicate.status: %s is not how a trial ends",
                    run_status_names[rerun->outcome.status]);
    if (rerun_read_messages(rerun, NULL, err) < 0 ||
        slot_decode(json_object_get(predicate, "slot"), &rerun->slot, err) < 0)
        return -1;
    if (rerun->outcome.status != RUN_PASSED || rerun->outcome.timings.cases.count > 0)
        return 0;
    if (!json_doc_at(predicate, "cases"))
        return FAIL(err, "predicate.cases: a rerun that passed needs its samples");
    return timings_decode(json_doc_at(predicate, "cases"), &rerun->outcome.timings, err);
}

void rerun_seal(const struct rerun *rerun, const struct signing_key *key, struct buffer *envelope)
{
    json_auto_t *document = rerun_encode(rerun);
    json_auto_t *messages = messages_conceal(json_doc_at(document, "predicate"));
    AUTO(buffer_free) struct buffer statement = {0};

    json_doc_canonical(document, &statement);
    envelope_seal(statement.data, statement.size, messages, key, envelope);
}

int rerun_read_payload(const struct payload *payload, struct rerun *rerun, struct error *err)
{
    if (rerun_decode(payload->statement, payload->size, rerun, err) < 0)
        return -1;
    return payload->messages ? rerun_read_messages(rerun, payload->messages, err) : 0;
}

int rerun_open(const void *envelope, size_t size, const struct public_key *key, struct rerun *rerun,
               struct error *err)
{
    AUTO(payload_free) struct payload payload = {0};

    *rerun = (struct rerun){0};
    if (envelope_open(envelope, size, key, &payload, err) < 0)
        return -1;
    return rerun_read_payload(&payload, rerun, err);
}

void outcome_free(struct outcome *outcome)
{
    free(outcome->detail);
    timings_free(&outcome->timings);
    *outcome = (struct outcome){0};
}

void rerun_free(struct rerun *rerun)
{
    outcome_free(&rerun->outcome);
    json_decref(rerun->statement);
    *rerun = (struct rerun){0};
}
