/* Builds a known good package and gives it one trial, in the way of a job. It never waits. */
#pragma once

#include "worker/control/known_good.h"
#include "worker/runner/runner.h"

/* All that it points to must outlive the control. */
struct control_spec {
    const struct inventory *inventory;
    int slot;
    const cpu_set_t *cores;
    const struct python *python; /* The job's, or NULL. */
    const char *cache_folder;
    const char *scratch_folder;
    struct known_goods packages;
};

enum control_state {
    CONTROL_BUSY,
    CONTROL_PASSED,
    CONTROL_FAILED, /* Or it was stopped. */
};

struct control;

/* With a package to run, the device must be free until control_uses_device() is false. `recent` is
 * as for runner_grant(). */
struct control *control_start(const struct control_spec *spec, const struct health *recent);
void control_destroy(struct control *control); /* Accepts NULL. */

/* In any state but CONTROL_BUSY, no child is left. */
enum control_state control_advance(struct control *control, struct loop *loop);
void control_stop(struct control *control);

bool control_uses_device(const struct control *control);
bool control_is_hung(const struct control *control); /* As runner_is_hung(). */

const char *control_failure(const struct control *control); /* One line. */

/* What it has yet to show; after a failure, that starts with the package that failed. */
const struct control_spec *control_rest(const struct control *control);
