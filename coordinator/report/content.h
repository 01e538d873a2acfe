/* What a campaign's report shows, read from one snapshot of the database. */
#pragma once

#include "coordinator/campaign/snapshot.h"

/* Fills in the campaign, and returns a new object, which web/model.js reads. Null members are left
 * out of its rows. The records are not in it: html_add_record() has put them into the buffer.
 *
 *     campaign   its figures from the view `campaigns`, with as_of and uses_host
 *     records    by digest; each has its reruns from every campaign, oldest first
 *     profiles   by name: band, statistic and aggregate
 *     problems   by short digest: the names of its cases
 *     remedies   by the reason that blocks a record, with RECORD in the commands
 *     weights    by verdict, for those that count
 *     time       attempts and seconds by worker, slot and outcome */
json_t *content_read(struct catalog *catalog, const char *name, struct campaign *campaign,
                     struct buffer *records, struct error *err);
