/* A trial from its request to its last event. */
#pragma once

#include "worker/trial/trial_event.h"

/* Whatever happens is told in events. True when the trial went through all of its cases. */
bool trial_run(const char *request_path, struct front *front, struct event_writer *events);

/* The same, but once it has read its request it waits as hold.h has it. */
bool trial_run_held(const char *request_path, struct front *front, struct event_writer *events);
