/* Starts a program in the sandbox that needs no namespaces: without capabilities, under Landlock's
 * rules and the filter, and with the library that moves its /tmp. */
#pragma once

#include "common/base/process.h"
#include "worker/sandbox/warden/broker.h"
#include "worker/sandbox/warden/landlock.h"

/* As process_start(). The caller loses its own capabilities too, and must then serve the broker,
 * which borrows the grants. */
MUST_CHECK pid_t enclosure_start(struct process_spec spec, const struct grants *grants,
                                 struct broker *broker, struct error *err);
