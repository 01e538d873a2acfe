#include "coordinator/audit/facts.h"

#include <inttypes.h>

#include "coordinator/audit/folder.h"
#include "coordinator/audit/keyring.h"
#include "coordinator/publish/publication.h"
#include "coordinator/sources/source.h"

enum {
    FACTS_NAMED_RERUNS_MAX = 4096
};

/* clang-format off */
static const struct json_schema rerun_schema = {FIELDS(
    MUST("id", &schema_counting),
    MUST("campaign", &schema_text),
    MUST("envelope", &schema_digest),
    MUST("signing_key", &keyring_key_schema),
    MUST("verdict", NAME_FROM(verdict_names)),
    MAY("reason", &schema_text),
    MAY(MESSAGES_KEY, &schema_any),
    MAY("stored_at", &schema_instant),
    MAY("other_software", &schema_flag),
    MAY("set_aside", OBJECT(
        MUST("why", NAME_FROM(lapse_names)),
        MAY("reason", &schema_text),
        MAY("by", &schema_text),
        MAY("at", &schema_instant))))};

static const struct json_schema record_schema = {FIELDS(
    MUST("record", &schema_digest),
    MAY("withdrawn", ONE_OF("retracted", "superseded")),
    MUST("vouches", LIST_OF(OBJECT(
        MUST("solution", &schema_digest),
        MUST("reason", &schema_text),
        MUST("by", &schema_text),
        MUST("at", &schema_instant)), 0, 0)),
    MUST("reruns", LIST_OF(&rerun_schema, 0, 0)))};

static const struct json_schema device_schema = {FIELDS(
    MUST("device", &schema_digest),
    MUST("trust", NAME_FROM(trust_names)),
    MUST("reruns", LIST_OF(&schema_counting, 0, FACTS_NAMED_RERUNS_MAX)))};

static const struct json_schema doubt_schema = {FIELDS(
    MUST("id", &schema_counting),
    MUST("kind", NAME_FROM(doubt_kind_names)),
    MUST("cause", NAME_FROM(doubt_cause_names)),
    MUST("subject", &schema_text),
    MAY("solution", &schema_digest),
    MUST("reason", &schema_text),
    MUST("reruns", LIST_OF(&schema_counting, 1, FACTS_NAMED_RERUNS_MAX)),
    MAY("lifted", OBJECT(
        MAY("reason", &schema_text),
        MAY("by", &schema_text),
        MAY("at", &schema_instant))))};

static const struct json_schema facts_schema = {FIELDS(
    MUST("format", ONE_OF(FOLDER_FORMAT)),
    MUST("version", &schema_counting),
    MUST("rules_version", &schema_counting),
    MAY("edition", INTEGER_IN(1, SOURCES_EDITION)),
    MAY("campaign", &schema_text),
    MAY("as_of", &schema_instant),
    MAY("fleet", &schema_digest),
    MAY("evidence_url", SCHEMA(SCHEMA_TEXT, .accepts = publication_is_address,
                               .expected = "an https address without a query")),
    MUST("bundle_kib", INTEGER_IN(1, FOLDER_BUNDLE_KIB_MAX)),
    MUST("with_source", &schema_flag),
    MUST("added_device_names", MAP_OF(&schema_text, LIST_OF(&schema_text, 0, 0))),
    MUST("records", LIST_OF(&record_schema, 1, 0)),
    MAY("devices", LIST_OF(&device_schema, 0, 0)),
    MAY("doubts", LIST_OF(&doubt_schema, 0, 0)),
    MAY("grounds", LIST_OF(&record_schema, 0, 0)))};
/* clang-format on */

static int check_facts(json_t *facts, struct error *err)
{
    const int64_t version = json_doc_integer(facts, "version", FOLDER_VERSION);
    const int64_t rules = json_doc_integer(facts, "rules_version", LEVEL_RULES_VERSION);
    const int64_t edition = json_doc_integer(facts, "edition", 1);

    if (version > FOLDER_VERSION || rules > LEVEL_RULES_VERSION || edition > SOURCES_EDITION)
        return FAIL(err,
                    "it has format %" PRId64 ", rules %" PRId64 " and edition %" PRId64
                    ", and this program knows up to format %d, rules %d and edition %d; use the "
                    "release of Reprise that wrote it",
                    version, rules, edition, FOLDER_VERSION, LEVEL_RULES_VERSION, SOURCES_EDITION);
    if (version != rules)
        return FAIL(err, "no release has written format %" PRId64 " under rules %" PRId64, version,
                    rules);
    return json_schema_check(facts, &facts_schema, "", err);
}

static struct listed_act read_act(const json_t *act)
{
    return (struct listed_act){json_doc_text(act, "by"), json_doc_text(act, "at"),
                               json_doc_text(act, "reason")};
}

static struct listed_rerun read_rerun(const json_t *entry)
{
    const char *why = json_doc_text(entry, "set_aside.why");

    return (struct listed_rerun){
        .id = json_doc_integer(entry, "id", 0),
        .campaign = json_doc_text(entry, "campaign"),
        .envelope = json_doc_text(entry, "envelope"),
        .signing_key = json_doc_text(entry, "signing_key"),
        .verdict = (enum verdict)text_index(verdict_names, json_doc_text(entry, "verdict")),
        .reason = json_doc_text(entry, "reason"),
        .stored_at = json_doc_text(entry, "stored_at"),
        .messages = json_doc_at(entry, MESSAGES_KEY),
        .lapse = why ? (enum lapse)text_index(lapse_names, why) : LAPSE_NONE,
        .set_aside = read_act(json_doc_at(entry, "set_aside")),
        .other_software = json_doc_flag(entry, "other_software"),
    };
}

static struct listed_record read_record(const json_t *document, struct arena *arena)
{
    struct listed_record record = {json_doc_text(document, "record"),
                                   json_doc_text(document, "withdrawn")};
    size_t index;
    json_t *entry;

    json_array_foreach (json_doc_at(document, "vouches"), index, entry)
        *LIST_ADD(&record.vouches) =
            (struct listed_vouch){json_doc_text(entry, "solution"), read_act(entry)};
    json_array_foreach (json_doc_at(document, "reruns"), index, entry)
        *LIST_ADD(&record.reruns) = read_rerun(entry);
    arena_take(arena, record.vouches.items);
    arena_take(arena, record.reruns.items);
    return record;
}

static void read_trust(const json_t *document, struct arena *arena, struct facts *facts)
{
    size_t index;
    json_t *entry;

    json_array_foreach (json_doc_at(document, "devices"), index, entry)
        *LIST_ADD(&facts->devices) = (struct stated_device){
            json_doc_text(entry, "device"),
            (enum trust)text_index(trust_names, json_doc_text(entry, "trust")),
            json_doc_at(entry, "reruns")};
    json_array_foreach (json_doc_at(document, "doubts"), index, entry)
        *LIST_ADD(&facts->doubts) = (struct stated_doubt){
            .id = json_doc_integer(entry, "id", 0),
            .kind = (enum doubt_kind)text_index(doubt_kind_names, json_doc_text(entry, "kind")),
            .cause = (enum doubt_cause)text_index(doubt_cause_names, json_doc_text(entry, "cause")),
            .subject = json_doc_text(entry, "subject"),
            .solution = json_doc_text(entry, "solution"),
            .reason = json_doc_text(entry, "reason"),
            .reruns = json_doc_at(entry, "reruns"),
            .lifted = json_doc_at(entry, "lifted") != NULL,
            .lift = read_act(json_doc_at(entry, "lifted")),
        };
    json_array_foreach (json_doc_at(document, "grounds"), index, entry)
        *LIST_ADD(&facts->grounds) = read_record(entry, arena);
    arena_take(arena, facts->devices.items);
    arena_take(arena, facts->doubts.items);
    arena_take(arena, facts->grounds.items);
}

int facts_read(const char *folder, struct arena *arena, struct facts *facts, struct error *err)
{
    json_t *document = arena_take_json(arena, folder_read_json(folder, FOLDER_FACTS, err));
    size_t index;
    json_t *record;

    if (!document || check_facts(document, err) < 0)
        return -1;
    *facts = (struct facts){
        .version = json_doc_integer(document, "version", 0),
        .rules = json_doc_integer(document, "rules_version", 0),
        .edition = json_doc_integer(document, "edition", 1),
        .as_of = json_doc_text(document, "as_of"),
        .fleet = json_doc_text(document, "fleet"),
        .evidence_url = json_doc_text(document, "evidence_url"),
        .bundle_kib = json_doc_integer(document, "bundle_kib", 0),
        .with_source = json_doc_flag(document, "with_source"),
        .added_device_names = json_doc_at(document, "added_device_names"),
    };
    json_array_foreach (json_doc_at(document, "records"), index, record)
        *LIST_ADD(&facts->records) = read_record(record, arena);
    arena_take(arena, facts->records.items);
    read_trust(document, arena, facts);
    return 0;
}
