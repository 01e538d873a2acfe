#include "coordinator/export/gather.h"

#include <inttypes.h>
#include <string.h>

#include "common/rerun/packed_envelope.h"
#include "coordinator/admin/product.h"
#include "coordinator/audit/folder.h"
#include "coordinator/audit/original.h"
#include "coordinator/export/pairings.h"
#include "coordinator/export/privacy.h"
#include "coordinator/store/stored_rerun.h"

enum {
    /* Bounds the envelopes that are in memory at once. */
    PAGE_RERUNS = 200
};

static const struct field record_fields[] =
    TABLE_OF(FIELD_AS("run_digest", record, digest), FIELD(record, level, .names = level_names),
             FIELD(record, withdrawn));

static const struct field rerun_fields[] =
    TABLE_OF(RERUN_FIELD(id), RERUN_FIELD(run_digest), RERUN_FIELD(campaign),
             FIELD_AS("worker_id", stored_rerun, witness.worker), RERUN_FIELD(worker),
             FIELD_AS("owner_id", stored_rerun, witness.owner), RERUN_FIELD(signing_key),
             RERUN_FIELD(envelope), RERUN_FIELD(verdict, .names = verdict_names),
             RERUN_FIELD(reason), RERUN_FIELD(other_software), RERUN_FIELD(revoked),
             RERUN_FIELD(may_lack_sandbox), RERUN_FIELD(lapse, .names = lapse_names),
             RERUN_FIELD(lapsed_by), RERUN_FIELD(lapsed_at), RERUN_FIELD(lapse_reason),
             RERUN_FIELD(stored_at), RERUN_FIELD(not_before), RERUN_FIELD(not_after));

struct exported_vouch {
    const char *run_digest, *solution_digest, *reason, *actor, *at;
};

static const struct field vouch_fields[] = TABLE_OF(
    FIELD(exported_vouch, run_digest), FIELD(exported_vouch, solution_digest),
    FIELD(exported_vouch, reason), FIELD(exported_vouch, actor), FIELD(exported_vouch, at));

struct exported_device {
    const char *device, *trust;
    json_t *reruns;
};

static const struct field device_fields[] = TABLE_OF(
    FIELD(exported_device, device), FIELD(exported_device, trust), FIELD(exported_device, reruns));

struct exported_doubt {
    int64_t id, worker_id;
    const char *kind, *cause, *key, *worker, *solution, *reason;
    json_t *reruns;
    const char *lifted_by, *lifted_at, *lift_reason;
};

static const struct field doubt_fields[] = TABLE_OF(
    FIELD(exported_doubt, id), FIELD(exported_doubt, worker_id), FIELD(exported_doubt, kind),
    FIELD(exported_doubt, cause), FIELD(exported_doubt, key), FIELD(exported_doubt, worker),
    FIELD(exported_doubt, solution), FIELD(exported_doubt, reason), FIELD(exported_doubt, reruns),
    FIELD(exported_doubt, lifted_by), FIELD(exported_doubt, lifted_at),
    FIELD(exported_doubt, lift_reason));

struct private_name {
    const char *name;
    bool is_device;
};

static const struct field name_fields[] =
    TABLE_OF(FIELD(private_name, name), FIELD(private_name, is_device));

struct gathering {
    struct catalog *catalog;
    const struct gather_request *request;
    const char *folder;
    struct privacy privacy;
    json_t *digests; /* Of the records. */
    json_t *records; /* Their entries in the facts, by digest. */
    json_t *devices;
    json_t *doubts;
    json_t *named;   /* The ids of the reruns that those two name. */
    json_t *grounds; /* The entries of other records that have such a rerun, by digest. */
    json_t *keys;    /* Entries of keys.json, by key. */
    json_t *parts;   /* The digests of the parts of packages that are written. */
};

static json_t *keep(struct gathering *gathering, json_t *value)
{
    return arena_take_json(&gathering->catalog->arena, value);
}

#define READ(gathering, fields, list, err, ...)                                                   \
    store_read((gathering)->catalog->store, ALL_ROWS(&(gathering)->catalog->arena, fields, list), \
               err, __VA_ARGS__)

static json_t *values_of(json_t *object)
{
    json_t *list = json_array();
    const char *key;
    json_t *value;

    json_object_foreach (object, key, value)
        json_array_append(list, value);
    return list;
}

static json_t *blank_entry(const char *record, const char *withdrawn)
{
    return json_pack("{ss ss* s[] s[]}", "record", record, "withdrawn", withdrawn, "vouches",
                     "reruns");
}

static int gather_records(struct gathering *gathering, struct error *err)
{
    const struct gather_request *request = gathering->request;
    struct records records = {0};

    if (READ(gathering, record_fields, &records, err, SQL_EXPORT_RECORDS, P_TEXT(request->campaign),
             P_JSON(keep(gathering, json_doc_from_strings(&request->records))),
             P_FLAG(request->all)) < 0)
        return -1;
    if (records.count == 0 && request->all)
        return FAIL(err, "the database has no record; `reprise import` adds some");
    if (records.count == 0)
        return FAIL(err, "there is no campaign %.200s; `reprise status` lists them",
                    request->campaign ? request->campaign : "");
    EACH (record, records) {
        json_array_append_new(gathering->digests, json_string(record->digest));
        json_object_set_new(request->stored_levels, record->digest,
                            json_string(level_names[record->level]));
        json_object_set_new(gathering->records, record->digest,
                            blank_entry(record->digest, record->withdrawn));
    }
    return 0;
}

static int gather_names(struct gathering *gathering, struct error *err)
{
    LIST(struct private_name) names = {0};

    if (READ(gathering, name_fields, &names, err, SQL_EXPORT_PRIVATE_NAMES) < 0)
        return -1;
    EACH (row, names) {
        if (row->is_device)
            strings_add(&gathering->privacy.device_ids, row->name);
        else
            privacy_add_name(&gathering->privacy, row->name);
    }
    return 0;
}

static json_t *digests_with_grounds(struct gathering *gathering)
{
    json_t *digests = keep(gathering, json_copy(gathering->digests));
    const char *digest;
    json_t *entry;

    json_object_foreach (gathering->grounds, digest, entry)
        json_array_append_new(digests, json_string(digest));
    return digests;
}

static int gather_originals(struct gathering *gathering, struct error *err)
{
    AUTO(buffer_free) struct buffer lines = {0};
    AUTO_BATCH(batch);
    const struct rows *rows =
        batch_add(batch, SQL_EXPORT_MANIFESTS, P_JSON(digests_with_grounds(gathering)));

    if (store_run(gathering->catalog->store, batch, err) < 0)
        return -1;
    for (size_t row = 0; row < rows_count(rows); row++) {
        json_auto_t *manifest =
            json_pack("{ss ss so so}", "apiVersion", MANIFEST_API_VERSION, "kind",
                      rows_text(rows, row, "kind"), "metadata", rows_json(rows, row, "metadata"),
                      "spec", rows_json(rows, row, "spec"));

        json_doc_canonical(manifest, &lines);
        buffer_puts(&lines, "\n");
    }
    return folder_write(gathering->folder, FOLDER_ORIGINALS, &lines, err);
}

/* Adds who did it, when and why, as far as the act tells. */
static json_t *describe_act_take(const struct privacy *privacy, const char *reason,
                                 const char *actor, const char *at, json_t *entry)
{
    json_object_update_new(entry,
                           json_pack("{so* so* ss*}", "reason", privacy_text(privacy, reason), "by",
                                     privacy_actor(privacy, actor), "at", at));
    return entry;
}

static json_t *list_of(struct gathering *gathering, const char *record, const char *name)
{
    json_t *entry = json_object_get(gathering->records, record);

    if (!entry && !(entry = json_object_get(gathering->grounds, record))) {
        entry = blank_entry(record, NULL);
        json_object_set_new(gathering->grounds, record, entry);
    }
    return json_doc_at(entry, name);
}

static json_t *worker_name(const struct gathering *gathering, int64_t id, const char *name)
{
    return gathering->privacy.hides ? json_sprintf("worker-%" PRId64, id) : json_string(name);
}

static json_t *doubt_entry(const struct gathering *gathering, const struct exported_doubt *doubt)
{
    /* clang-format off */
    return json_pack("{sI ss ss so ss* ss sO so*}",
        "id", (json_int_t)doubt->id,
        "kind", doubt->kind,
        "cause", doubt->cause,
        "subject", doubt->key ? json_string(doubt->key)
                              : worker_name(gathering, doubt->worker_id, doubt->worker),
        "solution", doubt->solution,
        "reason", doubt->reason,
        "reruns", doubt->reruns,
        "lifted", !doubt->lifted_by ? NULL : describe_act_take(
            &gathering->privacy, doubt->lift_reason, doubt->lifted_by, doubt->lifted_at,
            json_object()));
    /* clang-format on */
}

static int gather_trust(struct gathering *gathering, struct error *err)
{
    const struct param digests = P_JSON(gathering->digests);
    LIST(struct exported_device) devices = {0};
    LIST(struct exported_doubt) doubts = {0};

    if (READ(gathering, device_fields, &devices, err, SQL_EXPORT_DEVICES, digests) < 0 ||
        READ(gathering, doubt_fields, &doubts, err, SQL_EXPORT_DOUBTS, digests) < 0)
        return -1;
    EACH (device, devices) {
        json_array_append_new(gathering->devices, fields_to_json(device_fields, device));
        json_array_extend(gathering->named, device->reruns);
    }
    EACH (doubt, doubts) {
        json_array_append_new(gathering->doubts, doubt_entry(gathering, doubt));
        json_array_extend(gathering->named, doubt->reruns);
    }
    return 0;
}

static int gather_vouches(struct gathering *gathering, struct error *err)
{
    LIST(struct exported_vouch) vouches = {0};

    if (READ(gathering, vouch_fields, &vouches, err, SQL_EXPORT_VOUCHES,
             P_JSON(gathering->digests)) < 0)
        return -1;
    EACH (vouch, vouches)
        json_array_append_new(
            list_of(gathering, vouch->run_digest, "vouches"),
            describe_act_take(&gathering->privacy, vouch->reason, vouch->actor, vouch->at,
                              json_pack("{ss}", "solution", vouch->solution_digest)));
    return 0;
}

static int gather_part(struct gathering *gathering, const struct digest *digest, struct error *err)
{
    AUTO(buffer_free) struct buffer packed = {0};

    if (!gathering->request->with_source || json_object_get(gathering->parts, digest->text))
        return 0;
    json_object_set_new(gathering->parts, digest->text, json_true());
    if (catalog_blob(gathering->catalog, digest->text, &packed, err) < 0)
        return -1;
    return folder_write(gathering->folder, folder_package_path(digest->text).text, &packed, err);
}

static int gather_envelope(struct gathering *gathering, const struct stored_rerun *stored,
                           const struct digest *digest, json_t *entry, struct error *err)
{
    AUTO(rerun_free) struct rerun rerun = {0};

    if (stored_rerun_open(stored, &rerun, err) < 0)
        return -1;
    if (privacy_forbids(&gathering->privacy, &rerun))
        return FAIL(err, "its worker signed a device's own id; export with --with-names");
    /* Both are in UTC, and can be compared as texts. */
    if (strcmp(rerun.finished_at.text, stored->not_before) < 0 ||
        strcmp(rerun.finished_at.text, stored->not_after) > 0)
        json_object_set_new(entry, "stored_at", json_string(stored->stored_at));
    /* The source of a record that is only a ground was not asked for. */
    if (json_object_get(gathering->records, stored->run_digest) &&
        (gather_part(gathering, &rerun.problem, err) < 0 ||
         gather_part(gathering, &rerun.solution, err) < 0))
        return -1;
    return folder_write(gathering->folder, folder_envelope_path(digest->text).text,
                        &stored->envelope, err);
}

static void gather_key(struct gathering *gathering, const struct stored_rerun *rerun)
{
    json_t *worker = worker_name(gathering, rerun->witness.worker, rerun->worker);
    json_t *owner =
        rerun->witness.owner ? json_sprintf("owner-%" PRId64, rerun->witness.owner) : NULL;

    json_object_set_new(gathering->keys, rerun->signing_key,
                        json_pack("{ss so so* sb so*}", "signing_key", rerun->signing_key, "worker",
                                  worker, "owner", owner, "revoked", rerun->revoked, "unsandboxed",
                                  rerun->may_lack_sandbox ? json_true() : NULL));
}

static int gather_rerun(struct gathering *gathering, struct stored_rerun rerun, struct error *err)
{
    const struct privacy *privacy = &gathering->privacy;
    AUTO(buffer_free) struct buffer envelope = {0};

    if (envelope_unpack(&rerun.envelope, &envelope, err) < 0)
        return FAIL_WRAP(err, "rerun %" PRId64, rerun.id);

    /* Apart even when they are asked for, so that a rerun has one file and digest in all exports.
     */
    json_auto_t *messages = envelope_take_messages(&envelope);
    const struct digest digest = digest_of(envelope.data, envelope.size);
    /* clang-format off */
    json_t *entry = json_pack("{sI so ss ss ss so* so* sO* so*}",
        "id", (json_int_t)rerun.id,
        "campaign", privacy_text(privacy, rerun.campaign),
        "envelope", digest.text,
        "signing_key", rerun.signing_key,
        "verdict", verdict_names[rerun.verdict],
        "reason", privacy_text(privacy, rerun.reason),
        "other_software", rerun.other_software ? json_true() : NULL,
        MESSAGES_KEY, privacy->hides ? NULL : messages,
        "set_aside", rerun.lapse == LAPSE_NONE ? NULL : describe_act_take(
            privacy, rerun.lapse_reason, rerun.lapsed_by, rerun.lapsed_at,
            json_pack("{ss}", "why", lapse_names[rerun.lapse])));
    /* clang-format on */
    json_array_append_new(list_of(gathering, rerun.run_digest, "reruns"), entry);
    gather_key(gathering, &rerun);
    rerun.envelope = envelope;
    if (gather_envelope(gathering, &rerun, &digest, entry, err) < 0)
        return FAIL_WRAP(err, "rerun %" PRId64, rerun.id);
    return 0;
}

static int gather_reruns(struct gathering *gathering, struct error *err)
{
    struct catalog *catalog = gathering->catalog;
    LIST(json_t *) pages = {0};

    if (store_read(catalog->store, ALL_VALUES(&catalog->arena, "ids", &pages), err,
                   SQL_EXPORT_PAGES, P_JSON(gathering->digests), P_INTEGER(PAGE_RERUNS),
                   P_JSON(gathering->named)) < 0)
        return -1;
    EACH (ids, pages) {
        AUTO(arena_clear) struct arena arena = {0};
        struct stored_reruns reruns = {0};

        if (store_read(catalog->store, ALL_ROWS(&arena, rerun_fields, &reruns), err,
                       SQL_EXPORT_RERUNS, P_JSON(*ids)) < 0)
            return -1;
        EACH (rerun, reruns)
            if (gather_rerun(gathering, *rerun, err) < 0)
                return -1;
    }
    return 0;
}

static int write_facts(struct gathering *gathering, struct error *err)
{
    const struct gather_request *request = gathering->request;
    json_t *added = keep(gathering, json_object());
    LIST(struct product) products = {0};
    struct export_origin {
        const char *as_of, *fleet;
    } origin = {0};
    static const struct field fields[] =
        TABLE_OF(FIELD(export_origin, as_of), FIELD(export_origin, fleet));

    if (store_read(gathering->catalog->store,
                   FIRST_ROW(&gathering->catalog->arena, fields, &origin), err,
                   SQL_EXPORT_AS_OF) < 0 ||
        READ(gathering, product_fields, &products, err, SQL_EXPORT_DEVICE_NAMES,
             P_JSON(digests_with_grounds(gathering))) < 0)
        return -1;
    EACH (row, products) {
        json_auto_t *names = json_array();

        EACH (name, row->devices)
            if (!text_equal(original_device_name(row->product), *name))
                json_array_append_new(names, json_string(*name));
        if (json_array_size(names) > 0)
            json_object_set(added, row->product, names);
    }

    /* clang-format off */
    json_auto_t *keys = json_pack("{so}", "keys", values_of(gathering->keys));
    json_auto_t *facts = json_pack("{ss si si si so* ss ss ss* sI sb sO so sO sO so}",
        "format", FOLDER_FORMAT,
        "version", FOLDER_VERSION,
        "rules_version", LEVEL_RULES_VERSION,
        "edition", SOURCES_EDITION,
        "campaign", privacy_text(&gathering->privacy, request->campaign),
        "as_of", origin.as_of,
        "fleet", origin.fleet,
        "evidence_url", request->evidence_url,
        "bundle_kib", (json_int_t)request->bundle_kib,
        "with_source", request->with_source,
        "added_device_names", added,
        "records", values_of(gathering->records),
        "devices", gathering->devices,
        "doubts", gathering->doubts,
        "grounds", values_of(gathering->grounds));
    /* clang-format on */
    if (folder_write_json(gathering->folder, FOLDER_KEYS, keys, err) < 0)
        return -1;
    return folder_write_json(gathering->folder, FOLDER_FACTS, facts, err);
}

int gather_export(struct catalog *catalog, const struct gather_request *request, const char *folder,
                  struct error *err)
{
    struct gathering gathering = {catalog, request, folder, {.hides = !request->with_names}};
    int result = -1;

    gathering.digests = keep(&gathering, json_array());
    gathering.records = keep(&gathering, json_object());
    gathering.devices = keep(&gathering, json_array());
    gathering.doubts = keep(&gathering, json_array());
    gathering.named = keep(&gathering, json_array());
    gathering.grounds = keep(&gathering, json_object());
    gathering.keys = keep(&gathering, json_object());
    gathering.parts = keep(&gathering, json_object());
    if (store_do(catalog->store, err, SQL_BEGIN_SNAPSHOT) == 0 &&
        gather_records(&gathering, err) == 0 && gather_names(&gathering, err) == 0 &&
        gather_vouches(&gathering, err) == 0 && gather_trust(&gathering, err) == 0 &&
        gather_reruns(&gathering, err) == 0 && gather_originals(&gathering, err) == 0 &&
        export_pairings(catalog->store, gathering.digests, &gathering.privacy, folder, err) == 0 &&
        write_facts(&gathering, err) == 0)
        result = store_do(catalog->store, err, SQL_COMMIT);
    privacy_free(&gathering.privacy);
    return result;
}
