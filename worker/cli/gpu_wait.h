/* Waiting for a GPU that is there and not ready, as an HGX host's are until its fabric is up. */
#pragma once

#include "common/service/loop.h"
#include "worker/machine/inventory.h"

enum {
    GPU_WAIT_COMMAND_MS = 2 * 60 * 1000 /* For a command that somebody is watching. */
};

struct gpu_wait {
    const struct strings *devices;
    bool only_first;
    int64_t span_ms; /* 0 for no limit. */
    /* A daemon's, or NULL. A request to stop then ends the wait, and systemd is told of it. */
    struct loop *loop;
};

/* inventory_probe(), again and again while that ends in ERROR_NOT_READY. */
MUST_CHECK int gpu_wait_probe(const struct gpu_wait *wait, struct inventory *inventory,
                              struct error *err);
