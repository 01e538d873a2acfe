/* What an attempt tells the coordinator besides its result: progress, its log, and a release. */
#pragma once

#include "worker/runner/runner.h"
#include "worker/uplink/uplink.h"

/* The first two are set by the owner, and the rest starts zeroed. */
struct attempt_reporter {
    struct uplink *uplink;
    int64_t attempt;
    int64_t sequence;

    struct transcript log;
    size_t log_sent_bytes;
    int64_t log_due_ms;

    char *release_reason; /* NULL unless it was released. */
    bool release_fault;
    bool release_due;
    bool release_waits; /* Behind its log, on a slow link. */
};

void attempt_reporter_free(struct attempt_reporter *reporter);

void attempt_reporter_progress(struct attempt_reporter *reporter, const struct progress *progress);
void attempt_reporter_release(struct attempt_reporter *reporter, bool fault, const char *reason);
void attempt_reporter_repeat_release(struct attempt_reporter *reporter); /* If there was one. */
void attempt_reporter_repeat_log(struct attempt_reporter *reporter);     /* If it is still kept. */

/* Sends what is new in the log, now and then; and once the attempt has `ended` at once, and then a
 * release that is due. The log is kept while a result is `spooled`, and a little longer. */
void attempt_reporter_flush(struct attempt_reporter *reporter, bool ended, bool spooled);
bool attempt_reporter_is_empty(const struct attempt_reporter *reporter);
