/* What one `reprise sync` did, in words and as JSON. */
#pragma once

#include "coordinator/campaign/snapshot.h"
#include "coordinator/catalog/import.h"
#include "coordinator/fetch/source_files.h"
#include "coordinator/sync/news.h"
#include "coordinator/sync/top_up.h"

struct approved_checkout {
    const char *checkout, *source;
    int64_t records, bound_records, new_packages;
};

struct awaiting_record {
    const char *run_digest, *name, *source;
    int64_t claimed_rank;
    const char *cause;
};

/* The catalog owns all that it points to. */
struct sync_report {
    bool has_export;
    struct import_counts imported;
    int64_t withdrawn; /* Records that the export has newly retracted or superseded. */
    struct source_files sources;
    LIST(struct approved_checkout) approved;
    LIST(struct awaiting_record) awaiting_approval;
    int64_t selected;
    struct top_up_counts counts;
    struct snapshot snapshot;
    struct news news;
    LIST(const char *) faults; /* Of the steps that failed. */
};

void sync_view_print(const struct sync_report *report);
json_t *sync_view_json(const struct sync_report *report);
