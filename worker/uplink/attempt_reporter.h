/* What an attempt tells the coordinator besides its result: progress, its log, and a release. */
#pragma once

#include "worker/runner/runner.h"
#include "worker/uplink/uplink.h"

/* The first two are set by the owner, and the rest starts zeroed. */
struct bulletin {
    struct uplink *uplink;
    int64_t attempt;
    int64_t sequence;

    struct transcript log;
    size_t log_sent_bytes;
    int64_t log_due_ms;

    char *release_reason; /* NULL unless it was released. */
    bool release_fault;
    bool release_due;
};

void bulletin_free(struct bulletin *bulletin);

void bulletin_progress(struct bulletin *bulletin, const struct progress *progress);
void bulletin_release(struct bulletin *bulletin, bool fault, const char *reason);
void bulletin_repeat_release(struct bulletin *bulletin); /* If there was one. */

/* Sends what is new in the log, now and then; and once the attempt has `ended` at once, and then a
 * release that is due. A log that is `complete` is freed when it has left. */
void bulletin_flush(struct bulletin *bulletin, bool ended, bool complete);
bool bulletin_is_empty(const struct bulletin *bulletin);
