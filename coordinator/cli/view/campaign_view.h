/* How campaigns stand, in words and as JSON. */
#pragma once

#include "coordinator/campaign/snapshot.h"

enum {
    RECORDS_SHOWN_MAX = 20
};

/* One campaign, with its results. */
void campaign_view_print(const struct snapshot *snapshot);
json_t *campaign_view_json(const struct snapshot *snapshot);

void campaign_view_print_all(const struct campaigns *campaigns,
                             const struct leadership *leadership);
json_t *campaign_view_json_of_all(const struct campaigns *campaigns,
                                  const struct leadership *leadership);

/* `whose` opens each sentence, as "Slots" does. */
void campaign_view_print_time(const struct time_parts *parts, const char *whose);

void campaign_view_describe_attempt(const struct live_attempt *attempt, struct buffer *text);
void campaign_view_describe_phase(const struct live_attempt *attempt, struct buffer *text);
