/* The back end of each kind of device: the code that talks to it. */
#pragma once

#include "worker/timing/device.h"

/* Which devices a probe may open. Zeroed, all that were given to this process. */
struct probe_choice {
    LIST(int64_t) ordinals; /* These alone, each of which must work. */
    bool only_first;        /* None after the first that works. */
};

struct device_backend {
    /* Opens the first visible device, to measure by a profile that outlives it. */
    struct device *(*open)(const struct profile *profile, struct error *err);

    /* Appends each chosen device that works to the list, with description_append(). Fails when
     * there is none, or a named one fails. */
    int (*probe)(const struct probe_choice *choice, json_t *devices, struct error *err);

    /* The rest is for a kind that has health checks, and runs in a process without package code.
     * docs/reference/health.md has the reports. */

    /* Measures the first visible device's clocks, health and sentinels, and returns the report. */
    json_t *(*calibrate)(void);

    /* Listens to the device of this id, without opening it, until SIGTERM or a hardware fault.
     * Reports once when it has begun and once when it ends. Call it before any thread starts. */
    int (*watch)(const char *id, void (*report_take)(void *context, json_t *report), void *context,
                 struct error *err);
};

#define DEVICE_DECLARE_BACKEND(ID, name, ...) extern const struct device_backend name##_backend;
EACH_DEVICE_KIND(DEVICE_DECLARE_BACKEND)

extern const struct device_backend *const device_backends[DEVICE_KIND_COUNT];

/* {"devices": [...]}, with "absent" saying why when there is none, and then "not_ready" if it is
 * worth waiting for. */
json_t *backends_probe(enum device_kind kind, const struct probe_choice *choice);
