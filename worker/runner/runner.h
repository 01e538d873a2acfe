/* Takes a package through its builds, calibrations and trials on one slot, without ever waiting. */
#pragma once

#include "common/service/loop.h"
#include "proto/message.h"
#include "worker/compile/preparation.h"
#include "worker/health/health_check.h"
#include "worker/machine/inventory.h"
#include "worker/runner/outcomes.h"
#include "worker/sandbox/transcript.h"

struct progress {
    enum phase phase;
    int64_t trial; /* From 1. */
    size_t case_index;
    enum run_status status;
    double latency_ns; /* 0 unless a case passed. */
    bool of_checker;   /* It is the independent check's, which follows the last trial. */
};

/* All that it points to must outlive the runner, but for `records` and `scratch_folder`. */
struct runner_spec {
    struct preparation_spec package;
    const struct case_list *records;
    size_t record_count;
    const char *baseline_folder; /* Of a GPU's calibrations. */
    bool runs_when_unfit; /* Neither a failed calibration nor a disturbance spares a trial. */
    /* It builds, and waits for runner_grant(); and each trial's process is started while the one
     * before it runs. Otherwise the device is the runner's from the start. */
    bool works_ahead;
    bool is_far; /* From its turn, so that it holds no process until runner_come_near(). */
    int64_t case_timeout_ms;
    void (*report)(void *context, const struct progress *progress);
    void *context;
};

enum runner_state {
    RUNNER_BUSY,
    RUNNER_DONE,    /* Every record has its outcome. */
    RUNNER_FAULT,   /* The machine is at fault. */
    RUNNER_UNFIT,   /* The calibration failed, and no trial ran. */
    RUNNER_STOPPED, /* By runner_stop(). */
};

struct runner;

struct runner *runner_start(const struct runner_spec *spec);

/* In any state but RUNNER_BUSY the device is free. No child is left then either, unless it works
 * ahead: advance it until runner_has_children() is false. */
enum runner_state runner_advance(struct runner *runner, struct loop *loop);

bool runner_has_children(const struct runner *runner);

void runner_come_near(struct runner *runner);
bool runner_awaits_device(const struct runner *runner);

/* `recent` is as for health_check_follow_on(), or NULL. */
void runner_grant(struct runner *runner, const struct health *recent);

bool runner_is_hung(const struct runner *runner); /* Its trial was killed, and does not die. */

/* Kills the compiler or the trial. The runner is busy until that is gone. */
void runner_stop(struct runner *runner);

void runner_destroy(struct runner *runner); /* Accepts NULL. */

const struct outcomes *runner_outcomes(const struct runner *runner);
const char *runner_fault(const struct runner *runner); /* Also why it is unfit. */

/* What the record's trials read, together with what the health check found. */
struct health runner_health(const struct runner *runner, size_t record);

struct phases runner_phases(const struct runner *runner, size_t record); /* Its share. */

/* Whether any record passed; if so, appends the first trouble that such a one shows, as
 * health_check_find_trouble() does. */
bool runner_find_trouble(const struct runner *runner, struct buffer *trouble);

/* NULL for a device without health checks, and when nothing came to run on it. */
const struct health_check *runner_check(const struct runner *runner);
