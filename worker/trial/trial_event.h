/* What a trial tells the daemon: a JSON object a line. docs/timing.md lists the events. A trial
 * whose daemon no longer listens has no purpose, so a failed write ends the process. */
#pragma once

#include "common/manifest/manifest.h"
#include "common/profile/timings.h"
#include "common/rerun/health.h"
#include "worker/trial/front.h"

struct channel {
    int fd;
    enum code running;  /* As last told; CODE_COUNT before that. */
    struct nonce token; /* In every event from `ready` on, which is before package code runs. */
};

struct case_result {
    enum run_status status;
    struct error why;       /* Unless it passed. */
    struct samples samples; /* The owner frees its items. */
    struct health health;
};

extern const char *const code_names[];

/* Fails unless the descriptor is open. Programs that package code starts do not inherit it. */
MUST_CHECK int channel_open(struct channel *channel, int fd, struct error *err);

void channel_send_take(struct channel *channel, json_t *message);

void channel_ready(struct channel *channel);
void channel_fault(struct channel *channel, const char *detail);
void channel_load_failed(struct channel *channel, enum run_status status, const char *detail);
void channel_running(struct channel *channel, enum code code); /* Silent unless it changes. */
void channel_case_start(struct channel *channel, size_t index);
void channel_case_end(struct channel *channel, size_t index, const struct case_result *result);
void channel_done(struct channel *channel);
