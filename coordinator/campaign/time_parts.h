/* Where the slots' time went: the rows of the view `time_spent`, for a campaign or the fleet. */
#pragma once

#include "coordinator/store/fields.h"

struct time_part {
    const char *part;
    bool idle;
    double seconds;
};

/* The largest first. */
struct time_parts {
    struct time_part *items;
    size_t count;
};

extern const struct field time_part_fields[]; /* For SQL_CAMPAIGN_TIME. */

const char *time_part_words(const struct time_part *part); /* As "making inputs". */

/* {"busy_seconds": {PART: SECONDS}, "idle_seconds": {PART: SECONDS}} */
json_t *time_parts_to_json(const struct time_parts *parts);
