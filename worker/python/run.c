/* The entry through which Python runs a trial. */
#include <stdio.h>

#include "common/base/process.h"
#include "worker/python/bridge.h"
#include "worker/python/tensors.h"
#include "worker/trial/trial.h"

static int load(struct front *front, enum code code, const json_t *spec, struct error *err)
{
    enum run_status status;

    (void)spec;
    return bridge_step((struct bridge *)front, STEP_LOAD, (uint64_t[3]){code}, &status, err);
}

static int watch(struct front *front, enum run_status *status, struct error *err)
{
    return bridge_step((struct bridge *)front, STEP_WATCH, (uint64_t[3]){0}, status, err);
}

bool reprise_run(const char *request_path, step_function *const *steps, struct reply *reply)
{
    struct bridge bridge = {
        .front = {.load = load, .open_tensors = tensors_open, .watch = watch, .may_idle = true},
        .reply = reply,
    };
    struct event_writer events;
    struct error err;

    memcpy(bridge.steps, steps, sizeof(bridge.steps));
    if (trial_event_open(&events, PROCESS_EXTRA_FD, &err) < 0) {
        fprintf(stderr, "%s\n", err.text);
        return false;
    }
    setvbuf(stdout, NULL, _IOLBF, 0); /* What a kernel prints before it crashes reaches the log. */
    return trial_run(request_path, &bridge.front, &events);
}
