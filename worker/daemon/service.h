/* The worker's loop: messages in, every attempt a step further, messages out. */
#pragma once

#include "worker/daemon/lifetime.h"
#include "worker/machine/cores.h"
#include "worker/machine/inventory.h"
#include "worker/machine/settings.h"

struct service_spec {
    const char *folder;        /* The caller holds its lock. */
    struct settings *settings; /* A reload changes them. */
    const char *metrics;       /* The address, or NULL for the default. */
    const struct worker_keys *keys;
    struct inventory *inventory;
    const struct cores *cores;
    const char *work_folder;   /* For the cache and the running jobs; it may be `folder`. */
    struct lifetime *lifetime; /* It is told what it came to. */
};

/* Serves until a signal or the end of its lifetime has asked it to stop, and it has drained. */
MUST_CHECK int service_run(const struct service_spec *spec, struct loop *loop, struct error *err);
