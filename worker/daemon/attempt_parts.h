/* What the files of an attempt share. Others use attempt.h. */
#pragma once

#include <inttypes.h>

#include "common/base/log.h"
#include "worker/daemon/attempt.h"
#include "worker/daemon/job_package.h"
#include "worker/runner/job_resources.h"
#include "worker/runner/runner.h"
#include "worker/uplink/attempt_reporter.h"

enum attempt_state {
    ATTEMPT_FETCHING,
    ATTEMPT_WAITING,   /* For its turn to be built. */
    ATTEMPT_PREPARING, /* It is being built, or waits for the device. */
    ATTEMPT_RUNNING,
    ATTEMPT_CONTROLLING, /* It has failed, and a control is to show that the machine has not. */
    ATTEMPT_FINISHED,    /* For the rest of this turn, until it is signed. */
    ATTEMPT_ENDED,       /* Its runner may still be waiting for a killed child. */
};

struct attempt {
    struct worker *worker;
    int64_t id;
    enum attempt_state state;
    struct order order;
    int64_t deadline_ms;
    int64_t fetch_until_ms;
    struct attempt_reporter reporter;

    struct job_package package;
    struct job_resources resources;
    struct runner *runner;
    struct control *control;
    struct job_build build;
    int64_t run_since_ms;
    bool hung;
    int64_t doubt_until_ms;
};

static inline const struct slot_info *attempt_slot(const struct attempt *attempt)
{
    return &attempt->worker->inventory->slots.items[attempt->order.slot];
}

static inline struct slot_state *attempt_slot_state(const struct attempt *attempt)
{
    return &attempt->worker->slots[attempt->order.slot];
}

#define TELL(severity, attempt_, format, ...)                                                   \
    log_line(severity,                                                                          \
             uplink_subject((attempt_)->worker->uplink, (attempt_)->order.job, (attempt_)->id), \
             "attempt %" PRId64 format, (attempt_)->id, __VA_ARGS__)

/* Both kill what runs. */
void attempt_end(struct attempt *attempt, enum attempt_ending ending);
void attempt_release(struct attempt *attempt, bool fault, const char *reason);

void attempt_leave_device(struct attempt *attempt, struct loop *loop); /* If it has it. */
void attempt_on_hung(struct attempt *attempt);

/* attempt_run.c: its build, its turn on the device and its trials. */
void attempt_prepare(struct attempt *attempt, struct loop *loop);
void attempt_follow_runner(struct attempt *attempt, struct loop *loop);

/* attempt_blame.c: whether a failure is the package's own. */
bool attempt_is_in_doubt(struct attempt *attempt, enum runner_state state, struct loop *loop);
bool attempt_needs_control(const struct attempt *attempt);
void attempt_start_control(struct attempt *attempt);
void attempt_follow_control(struct attempt *attempt, struct loop *loop);
