/* What a trial needs of a device. Pointers are in the device's memory unless they say otherwise,
 * and work is done in the order in which it is asked for.
 *
 * An error is ERROR_NO_MEMORY when the device is full, and ERROR_KERNEL when package code broke
 * it. Any other is the machine's fault. */
#pragma once

#include "common/profile/profile.h"
#include "common/rerun/health.h"
#include "worker/timing/compare.h"
#include "worker/timing/fill.h"
#include "worker/timing/span.h"

struct device;

struct timing {
    int64_t elapsed_ns; /* 0 when the call is known to have done no work. */
    enum escape escape; /* What an audit found. */
    int64_t bound_ns;   /* What events read around a CUPTI span; else 0. */
};

struct device_operations {
    /* Memory is aligned to 256 bytes. release() accepts NULL. */
    void *(*allocate)(struct device *device, size_t size, struct error *err);
    void (*release)(struct device *device, void *memory, size_t size);

    int (*copy)(struct device *device, void *to, const void *from, size_t size, struct error *err);
    int (*upload)(struct device *device, void *to, const void *from_host, size_t size,
                  struct error *err);
    int (*download)(struct device *device, void *to_host, const void *from, size_t size,
                    struct error *err);
    int (*compare)(struct device *device, const struct compare_task *task, struct comparison *found,
                   struct error *err);

    /* A timed call is timer_arm(), any of fill(), set(), flush() and hold(), timer_start(), the
     * call and timer_stop(), which waits for the call's work. A timer that sees only one stream
     * makes way for one that sees all when `audit` is set; that time is no sample. */
    int (*timer_arm)(struct device *device, bool audit, struct error *err);
    int (*fill)(struct device *device, const struct fill_task *task, struct error *err);
    int (*set)(struct device *device, void *to, uint8_t byte, size_t size, struct error *err);
    /* The cache, if the profile says so; `briefly` with at most BRIEF_FLUSH_BYTES. */
    int (*flush)(struct device *device, bool briefly, struct error *err);
    int (*hold)(struct device *device, int64_t span_ns, struct error *err); /* Only a GPU has it. */
    int (*timer_start)(struct device *device, struct error *err);
    int (*timer_stop)(struct device *device, struct timing *timing, struct error *err);

    /* Then come any of seal(), copy() and download(), and settle(), which says whether the call was
     * seen to go on working. seal() takes a whole allocation, and holds off such work if it can. */
    int (*seal)(struct device *device, void *memory, size_t size, struct error *err);
    int (*settle)(struct device *device, bool *late, struct error *err);

    /* For a profile that runs ahead. A burst of at most `samples` follows timer_arm() and a wait.
     * Each sample is burst_flush(), burst_mark(), the call and burst_mark(), and none of those
     * waits. burst_close() does, and gives the time between each pair of marks. */
    int (*burst_open)(struct device *device, size_t samples, struct error *err);
    int (*burst_flush)(struct device *device, struct error *err);
    int (*burst_mark)(struct device *device, struct error *err);
    int (*burst_close)(struct device *device, double *samples_ns, struct error *err);

    /* For the timer cuda_graph: work between these two is gathered, and then run and timed. */
    int (*graph_capture)(struct device *device, struct error *err);
    int (*graph_replay)(struct device *device, int64_t *elapsed_ns, struct error *err);

    int (*wait)(struct device *device, struct error *err); /* For the work of an untimed call. */
    void (*read_health)(struct device *device, struct health *health); /* Adds one reading. */
    void (*destroy)(struct device *device);
};

/* The first member of each back end's own state. */
struct device {
    const struct device_operations *operations;
    enum device_kind kind;
    void *stream;     /* On which package code launches; NULL on the host. */
    int64_t flush_ns; /* What a whole flush takes. */
    double flushes;   /* So far, in whole ones. */
    union fill_table *tables[DTYPE_COUNT];
    struct fill_tables host_tables; /* From which those are uploaded. */
};

void device_destroy(struct device *device); /* Accepts NULL. */

/* The type's table, which the device keeps. The first use uploads it, so not in a timed call. */
const union fill_table *device_fill_table(struct device *device, enum dtype dtype,
                                          struct error *err);
