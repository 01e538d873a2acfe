#include "coordinator/store/turn/history.h"

#include <assert.h>

const json_t *built_member(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);

    assert(value);
    return value;
}

int64_t built_integer(const json_t *object, const char *key)
{
    return (int64_t)json_number_value(built_member(object, key));
}

const char *built_text(const json_t *object, const char *key)
{
    return json_string_value(built_member(object, key));
}

void history_decode(const json_t *reruns, struct history *history)
{
    size_t index;
    json_t *entry;

    json_array_foreach (reruns, index, entry)
        *LIST_ADD(&history->reruns) = (struct evidence){
            .verdict = (enum verdict)text_index(verdict_names, built_text(entry, "verdict")),
            .valid = json_is_true(built_member(entry, "valid")),
            .retried = json_is_true(built_member(entry, "retried")),
            .outdated = json_is_true(json_object_get(entry, "outdated")),
            .campaign = built_integer(entry, "campaign"),
            .witness = {built_integer(entry, "worker"), digest_from_text(built_text(entry, "host")),
                        digest_from_text(built_text(entry, "device")),
                        .boot = digest_from_text(built_text(entry, "boot")),
                        .owner = built_integer(entry, "owner")},
            .other_software = json_is_true(built_member(entry, "other_software")),
            .refused = json_is_true(built_member(entry, "refused")),
            .unproven = json_is_true(built_member(entry, "unproven")),
            .doubted = json_is_true(built_member(entry, "doubted")),
            .problem_doubted = json_is_true(built_member(entry, "problem_doubted")),
            .id = built_integer(entry, "id"),
            .attempt = built_integer(entry, "attempt"),
            .problem_key = digest_from_text(built_text(entry, "problem")),
            .package = built_integer(entry, "package"),
            .status = (enum run_status)text_index(run_status_names, built_text(entry, "status")),
            .measured_ns = json_number_value(built_member(entry, "ns")),
            .band = json_number_value(built_member(entry, "band")),
        };
}

void history_read(const struct rows *rows, size_t row, struct history *history)
{
    json_auto_t *reruns = rows_json(rows, row, "history");

    history->reproducible = rows_flag(rows, row, "reproducible");
    history_decode(reruns, history);
}
