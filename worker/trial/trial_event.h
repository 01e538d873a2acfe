/* What a trial tells the daemon: a JSON object a line. docs/reference/timing.md lists the events.
 */
#pragma once

#include "common/profile/timings.h"
#include "common/rerun/rerun.h"
#include "worker/trial/check/exhibit.h"
#include "worker/trial/front.h"

enum {
    TRIAL_EVENT_BYTES_MAX = 256 << 10
};

enum trial_event_type {
    TRIAL_EVENT_READY, /* The device is open, and no package code is loaded yet. */
    TRIAL_EVENT_FAULT, /* The machine is at fault. */
    TRIAL_EVENT_LOAD_FAILED,
    TRIAL_EVENT_CASE_START,
    TRIAL_EVENT_RUNNING, /* Control passes to the solution or to the reference. */
    TRIAL_EVENT_CASE_END,
    TRIAL_EVENT_DONE,
};

extern const char *const trial_event_type_names[];

struct trial_event {
    enum trial_event_type type;
    struct nonce token;
    size_t case_index;
    bool reference;
    enum run_status status;
    char detail[RERUN_DETAIL_BYTES_MAX];
    struct samples samples;
    struct health health;
    struct digest exhibit;
    double error_max;
    struct phases phases;
};

/* The daemon's side. Kernel code can write there too, so nothing about a line is taken for granted.
 * The caller frees the event either way. */
MUST_CHECK int trial_event_decode(const char *line, size_t size, struct trial_event *event,
                                  struct error *err);
void trial_event_free(struct trial_event *event);

/* The trial's side. One whose daemon no longer listens has no purpose, so a failed write ends the
 * process. */
struct event_writer {
    int fd;
    enum code running;  /* As last told; CODE_COUNT before that. */
    struct nonce token; /* In every event from `ready` on, which is before package code runs. */
};

struct case_result {
    enum run_status status;
    struct error why;       /* Unless it passed. */
    struct samples samples; /* The owner frees its items. */
    struct health health;
    struct digest exhibit; /* Of a trial's case that passed. */
    double error_max;      /* Where finite numbers were out of tolerance; else 0. */
    struct phases phases;
};

extern const char *const code_names[];

/* Fails unless the descriptor is open. Programs that package code starts do not inherit it. */
MUST_CHECK int trial_event_open(struct event_writer *events, int fd, struct error *err);

void trial_event_send_take(struct event_writer *events, json_t *message);

void trial_event_ready(struct event_writer *events);
void trial_event_fault(struct event_writer *events, const char *detail);
void trial_event_load_failed(struct event_writer *events, enum run_status status,
                             const char *detail);
void trial_event_running(struct event_writer *events, enum code code); /* Only a change. */
void trial_event_case_start(struct event_writer *events, size_t index);
void trial_event_case_end(struct event_writer *events, size_t index,
                          const struct case_result *result);
void trial_event_done(struct event_writer *events);
