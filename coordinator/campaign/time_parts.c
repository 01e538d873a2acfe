#include "coordinator/campaign/time_parts.h"

const struct field time_part_fields[] =
    TABLE_OF(FIELD(time_part, part), FIELD(time_part, idle), FIELD(time_part, seconds));

const char *time_part_words(const struct time_part *part)
{
    static const struct {
        const char *part, *words;
    } rows[] = {
        {"inputs", "making inputs"},          {"not_broken_down", "not broken down"},
        {"build", "behind a build"},          {"no_job", "for want of a job"},
        {"out_of_service", "out of service"},
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (text_equal(rows[i].part, part->part))
            return rows[i].words;
    return part->part;
}

json_t *time_parts_to_json(const struct time_parts *parts)
{
    json_t *busy = json_object();
    json_t *idle = json_object();

    EACH (part, *parts)
        json_object_set_new(part->idle ? idle : busy, part->part, json_real(part->seconds));
    return json_pack("{so so}", "busy_seconds", busy, "idle_seconds", idle);
}
