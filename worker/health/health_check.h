/* A GPU's health around one job: a watch from beginning to end, and a calibration before the job
 * and whenever one is asked for. It never waits. */
#pragma once

#include <sched.h>

#include "common/rerun/health.h"
#include "common/rerun/slot.h"
#include "common/service/loop.h"

#define BASELINE_FOLDER "calibration"

enum {
    HEALTH_CHECK_TIMEOUT_MS = 60000
};

/* All that it points to must outlive the health check. */
struct health_check_spec {
    const struct slot_info *slot;
    const char *baseline_folder;
    const char *program;    /* NULL for the trial program. */
    int64_t timeout_ms;     /* For each of its answers. */
    const cpu_set_t *cores; /* For calibrations, whose launches a busy core would slow; or NULL. */
};

struct health_check;

/* Starts the watch, and then the calibration before the job. */
struct health_check *health_check_start(const struct health_check_spec *spec);

/* Call it at once, or not at all: the calibration after the last job, which passed a moment ago,
 * then serves as the one before this job. */
void health_check_follow_on(struct health_check *check, const struct health *last);
void health_check_destroy(struct health_check *check); /* Accepts NULL. */

/* True when all that was asked for is done. Call it in every turn, also while a trial runs. */
bool health_check_advance(struct health_check *check, struct loop *loop);

/* These two may be called when it is done. A GPU with a hardware fault is left alone. */
void health_check_calibrate(struct health_check *check);
void health_check_finish(
    struct health_check *check); /* Ends the watch, and collects what it saw. */

/* Kills its processes. What it has found then means nothing. */
void health_check_stop(struct health_check *check);

/* What a rerun's health gains: faults, Xids, sentinels, and in `calibration` whatever a calibration
 * found amiss. Clocks and sensors are left to the trials, which read them under the real load. */
const struct health *health_check_health(const struct health_check *check);

/* As health_find_disturbance(), for judging the device and not a timing. A lock that gives way
 * under the power cap tells of the load, and of no trouble. */
void health_check_find_trouble(const struct health *health, const struct clocks *lock,
                               struct buffer *trouble);

/* Why no job should run on the device, or NULL. */
const char *health_check_objection(const struct health_check *check);

/* The device as a probe describes it, if the last calibration found it unlike its slot; or NULL. */
json_t *health_check_changed_device(const struct health_check *check);
