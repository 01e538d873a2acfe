#include "coordinator/catalog/record_summary.h"

json_t *record_summary(const struct record *record)
{
    /* clang-format off */
    return json_pack("{ss ss ss? ss? ss? ss? ss so? so? ss sb}",
        "run_digest", record->digest,
        "name", record->name,
        "title", record->title,
        "source", record->source,
        "operation", record->operation,
        "hardware", record->hardware,
        "observed_on", record->observed_on,
        "claimed_ns", record->claimed_ns > 0 ? json_real(record->claimed_ns) : NULL,
        "claimed_rank", record->claimed_rank ? json_integer(record->claimed_rank) : NULL,
        "evidence_level", level_names[record->level],
        "disputed", record->disputed);
    /* clang-format on */
}
