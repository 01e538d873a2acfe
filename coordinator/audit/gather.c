#include "coordinator/audit/gather.h"

#include "common/rerun/envelope.h"
#include "coordinator/audit/folder.h"
#include "coordinator/audit/original.h"
#include "coordinator/audit/privacy.h"

enum {
    /* Bounds the envelopes that are in memory at once. */
    PAGE_RERUNS = 200
};

struct gathering {
    struct catalog *catalog;
    const struct gather_request *request;
    const char *folder;
    struct privacy privacy;
    json_t *digests; /* Of the records. */
    json_t *records; /* Their entries in the facts, by digest. */
    json_t *keys;    /* Entries of keys.json, by key. */
    json_t *parts;   /* The digests of the parts of packages that are written. */
};

static json_t *keep(struct gathering *gathering, json_t *value)
{
    return arena_take_json(&gathering->catalog->arena, value);
}

#define ASK(gathering, err, ...) \
    keep(gathering, store_ask((gathering)->catalog->store, err, __VA_ARGS__))

static json_t *values_of(json_t *object)
{
    json_t *list = json_array();
    const char *key;
    json_t *value;

    json_object_foreach (object, key, value)
        json_array_append(list, value);
    return list;
}

static int gather_records(struct gathering *gathering, struct error *err)
{
    const struct gather_request *request = gathering->request;
    const json_t *rows = ASK(gathering, err, SQL_EXPORT_RECORDS, P_TEXT(request->campaign),
                             P_JSON(keep(gathering, json_doc_from_strings(&request->records))));
    size_t index;
    json_t *row;

    if (!rows)
        return -1;
    if (json_array_size(rows) == 0)
        return FAIL(err, "there is no campaign %.200s; `reprise status` lists them",
                    request->campaign ? request->campaign : "");
    json_array_foreach (rows, index, row) {
        json_t *digest = json_doc_at(row, "run_digest");

        json_array_append(gathering->digests, digest);
        json_object_set(request->stored_levels, json_string_value(digest),
                        json_doc_at(row, "level"));
        json_object_set_new(gathering->records, json_string_value(digest),
                            json_pack("{sO s[] s[]}", "record", digest, "vouches", "reruns"));
    }
    return 0;
}

static int gather_names(struct gathering *gathering, struct error *err)
{
    const json_t *rows = ASK(gathering, err, SQL_EXPORT_PRIVATE_NAMES);
    size_t index;
    json_t *row;

    json_array_foreach (rows, index, row) {
        if (json_doc_flag(row, "is_device"))
            strings_add(&gathering->privacy.device_ids, json_doc_text(row, "name"));
        else
            privacy_add_name(&gathering->privacy, json_doc_text(row, "name"));
    }
    return rows ? 0 : -1;
}

static int gather_originals(struct gathering *gathering, struct error *err)
{
    AUTO(buffer_free) struct buffer lines = {0};
    AUTO_BATCH(batch);
    const struct rows *rows = batch_add(batch, SQL_EXPORT_MANIFESTS, P_JSON(gathering->digests));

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
static json_t *describe_act_take(const struct privacy *privacy, const json_t *act, json_t *entry)
{
    json_object_update_new(entry,
                           json_pack("{so* so* sO*}", "reason",
                                     privacy_text(privacy, json_doc_text(act, "reason")), "by",
                                     privacy_actor(privacy, json_doc_text(act, "actor")), "at",
                                     json_doc_at(act, "at")));
    return entry;
}

static json_t *list_of(struct gathering *gathering, const char *record, const char *name)
{
    return json_doc_at(json_object_get(gathering->records, record), name);
}

static int gather_vouches(struct gathering *gathering, struct error *err)
{
    const json_t *rows = ASK(gathering, err, SQL_EXPORT_VOUCHES, P_JSON(gathering->digests));
    size_t index;
    json_t *row;

    json_array_foreach (rows, index, row)
        json_array_append_new(
            list_of(gathering, json_doc_text(row, "run_digest"), "vouches"),
            describe_act_take(&gathering->privacy, row,
                              json_pack("{sO}", "solution", json_doc_at(row, "solution_digest"))));
    return rows ? 0 : -1;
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

static int gather_envelope(struct gathering *gathering, const struct buffer *envelope,
                           const json_t *entry, struct error *err)
{
    AUTO(buffer_free) struct buffer statement = {0};
    AUTO(rerun_free) struct rerun rerun = {0};
    struct public_key key = {0};

    hex_decode(key.bytes, sizeof(key.bytes), json_doc_text(entry, "signing_key"));
    if (envelope_open(envelope->data, envelope->size, &key, &statement, err) < 0 ||
        rerun_decode(statement.data, statement.size, &rerun, err) < 0)
        return -1;
    if (privacy_forbids(&gathering->privacy, &statement, &rerun))
        return FAIL(err, "its worker signed a device's own id; export with --with-names");
    if (gather_part(gathering, &rerun.problem, err) < 0 ||
        gather_part(gathering, &rerun.solution, err) < 0)
        return -1;
    return folder_write(gathering->folder,
                        folder_envelope_path(json_doc_text(entry, "envelope")).text, envelope, err);
}

static void gather_key(struct gathering *gathering, const struct rows *rows, size_t row)
{
    const char *key = rows_text(rows, row, "signing_key");
    json_t *worker = gathering->privacy.hides
                         ? json_sprintf("worker-%s", rows_text(rows, row, "worker_id"))
                         : json_string(rows_text(rows, row, "worker"));

    json_object_set_new(gathering->keys, key,
                        json_pack("{ss so sb}", "signing_key", key, "worker", worker, "revoked",
                                  rows_flag(rows, row, "revoked")));
}

static int gather_rerun(struct gathering *gathering, const struct rows *rows, size_t row,
                        struct error *err)
{
    const struct privacy *privacy = &gathering->privacy;
    const char *why = rows_text(rows, row, "set_aside");
    json_auto_t *act = rows_json(rows, row, "act");
    AUTO(buffer_free) struct buffer envelope = {0};

    rows_bytes(rows, row, "envelope", &envelope);

    /* Apart even when they are asked for, so that a rerun has one file and digest in all exports.
     */
    json_auto_t *messages = envelope_take_messages(&envelope);
    /* clang-format off */
    json_t *entry = json_pack("{sI so ss ss ss so* sO* so*}",
        "id", (json_int_t)rows_integer(rows, row, "id"),
        "campaign", privacy_text(privacy, rows_text(rows, row, "campaign")),
        "envelope", digest_of(envelope.data, envelope.size).text,
        "signing_key", rows_text(rows, row, "signing_key"),
        "verdict", rows_text(rows, row, "verdict"),
        "reason", privacy_text(privacy, rows_text(rows, row, "reason")),
        MESSAGES_KEY, privacy->hides ? NULL : messages,
        "set_aside", why ? describe_act_take(privacy, act, json_pack("{ss}", "why", why)) : NULL);
    /* clang-format on */
    json_array_append_new(list_of(gathering, rows_text(rows, row, "run_digest"), "reruns"), entry);
    gather_key(gathering, rows, row);
    if (gather_envelope(gathering, &envelope, entry, err) < 0)
        return FAIL_WRAP(err, "rerun %s", rows_text(rows, row, "id"));
    return 0;
}

static int gather_reruns(struct gathering *gathering, struct error *err)
{
    const json_t *pages =
        ASK(gathering, err, SQL_EXPORT_PAGES, P_JSON(gathering->digests), P_INTEGER(PAGE_RERUNS));
    size_t index;
    json_t *page;

    json_array_foreach (pages, index, page) {
        AUTO_BATCH(batch);
        const struct rows *rows =
            batch_add(batch, SQL_EXPORT_RERUNS, P_JSON(json_doc_at(page, "ids")));

        if (store_run(gathering->catalog->store, batch, err) < 0)
            return -1;
        for (size_t row = 0; row < rows_count(rows); row++)
            if (gather_rerun(gathering, rows, row, err) < 0)
                return -1;
    }
    return pages ? 0 : -1;
}

static int write_facts(struct gathering *gathering, struct error *err)
{
    const struct gather_request *request = gathering->request;
    const json_t *rows = ASK(gathering, err, SQL_EXPORT_DEVICE_NAMES, P_JSON(gathering->digests));
    json_t *added = keep(gathering, json_object());
    size_t index;
    json_t *row;

    if (!rows)
        return -1;
    json_array_foreach (rows, index, row) {
        const char *product = json_doc_text(row, "product");

        if (text_equal(original_device_name(product), json_doc_text(row, "device_name")))
            continue;
        if (!json_object_get(added, product))
            json_object_set_new(added, product, json_array());
        json_array_append(json_object_get(added, product), json_doc_at(row, "device_name"));
    }

    /* clang-format off */
    json_auto_t *keys = json_pack("{so}", "keys", values_of(gathering->keys));
    json_auto_t *facts = json_pack("{ss si si si so* sI sb sO so}",
        "format", FOLDER_FORMAT,
        "version", FOLDER_VERSION,
        "rules_version", LEVEL_RULES_VERSION,
        "edition", PROTOCOLS_EDITION,
        "campaign", privacy_text(&gathering->privacy, request->campaign),
        "bundle_kib", (json_int_t)request->bundle_kib,
        "with_source", request->with_source,
        "added_device_names", added,
        "records", values_of(gathering->records));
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
    gathering.keys = keep(&gathering, json_object());
    gathering.parts = keep(&gathering, json_object());
    if (store_do(catalog->store, err, SQL_BEGIN_SNAPSHOT) == 0 &&
        gather_records(&gathering, err) == 0 && gather_names(&gathering, err) == 0 &&
        gather_originals(&gathering, err) == 0 && gather_vouches(&gathering, err) == 0 &&
        gather_reruns(&gathering, err) == 0 && write_facts(&gathering, err) == 0)
        result = store_do(catalog->store, err, SQL_COMMIT);
    privacy_free(&gathering.privacy);
    return result;
}
