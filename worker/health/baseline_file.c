#include "worker/health/baseline_file.h"

#include "common/base/file.h"

enum {
    BASELINE_BYTES_MAX = 64 << 10
};

static const struct json_schema history_schema = {
    FIELDS(MUST("sentinel_ns", LIST_OF(&sentinels_schema, 1, BASELINE_FULL))), .open = true};

char *baseline_file_path(const char *folder, const struct slot_info *slot, int64_t version)
{
    const json_t *spec = slot->environment.spec;
    json_auto_t *state =
        json_pack("[I O? o O? O?]", (json_int_t)version, json_doc_at(spec, "software.driver"),
                  clocks_encode(&slot->clocks), json_doc_at(spec, "settings.powerLimitWatts"),
                  json_doc_at(spec, "settings.eccEnabled"));

    return xasprintf("%s/%s-%s.json", folder, slot->id,
                     digest_short(json_doc_digest(state).text).text);
}

int baseline_file_load(const char *path, struct baseline *baseline, struct error *err)
{
    *baseline = (struct baseline){0};
    if (!file_exists(path))
        return 0;

    json_auto_t *document = json_doc_read(path, BASELINE_BYTES_MAX, err);
    if (!document || json_schema_check(document, &history_schema, "", err) < 0)
        return -1;

    const json_t *readings = json_doc_at(document, "sentinel_ns");
    for (; baseline->count < json_array_size(readings); baseline->count++)
        baseline->readings[baseline->count] =
            sentinels_decode(json_array_get(readings, baseline->count));
    return 0;
}

int baseline_file_save(const char *path, const struct baseline *baseline, struct error *err)
{
    AUTO_FREE char *folder = file_folder_of(path);
    AUTO(buffer_free) struct buffer text = {0};
    json_t *readings = json_array();
    json_auto_t *document = json_pack("{so}", "sentinel_ns", readings);

    for (size_t i = 0; i < baseline->count; i++)
        json_array_append_new(readings, sentinels_encode(&baseline->readings[i]));
    json_doc_pretty(document, &text);
    if (file_make_folder(folder, 0700, err) < 0)
        return -1;
    return file_replace(path, text.data, text.size, 0600, err);
}
