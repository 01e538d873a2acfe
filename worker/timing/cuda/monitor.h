/* What NVML says of one GPU. It only reads: no clock or setting is ever changed. */
#pragma once

#include "common/profile/profile.h"
#include "common/rerun/health.h"

struct monitor;

struct monitor_facts {
    char id[48]; /* As CUDA_VISIBLE_DEVICES takes it. */
    char driver[96];
    bool mig;
};

/* NVML numbers devices in its own way, so the GPU is found by the UUID that CUDA gave. */
struct monitor *monitor_open(const char *uuid, struct error *err);
void monitor_destroy(struct monitor *monitor); /* Accepts NULL. */

const struct monitor_facts *monitor_facts(const struct monitor *monitor);

/* An ExecutionEnvironment's settings, without those that the device does not report. With
 * NULL for the clocks, they do not say whether those are locked. */
json_t *monitor_settings(const struct monitor *monitor, const struct clocks *clocks);

/* Adds one reading. This process must hold a context on the GPU. What is needed and cannot be read
 * is named in health->unread. */
void monitor_read(const struct monitor *monitor, struct health *health);

/* In a container NVML lists no process from outside it, and only the memory in use shows one. Call
 * it when no process of the worker holds memory on the GPU: a list leaves out managed memory. */
void monitor_read_foreign_memory(const struct monitor *monitor, struct health *health);

/* For a process without a context: those on the GPU beyond the one that may be the worker's. */
int64_t monitor_count_others(const struct monitor *monitor);

/* Only whether uncorrected errors rose since the monitor was opened, which needs no context. */
void monitor_read_ecc(const struct monitor *monitor, struct health *health);

enum monitor_news {
    MONITOR_QUIET,
    MONITOR_EVENT,
    MONITOR_DEAF, /* The health says why. */
};

/* Starts to collect Xids; earlier ones cannot be had. When it cannot, the health says why. */
bool monitor_listen(struct monitor *monitor, struct health *health);

/* Waits for one Xid, and adds it. The monitor must listen. */
enum monitor_news monitor_wait(const struct monitor *monitor, unsigned timeout_ms,
                               struct health *health);

/* The clocks at which readings taken under a light load show the GPU to be locked, or zeros. False
 * when they cannot tell, because one is missing or power or heat held the GPU back. */
bool monitor_find_lock(const struct monitor *monitor, struct health *readings, struct clocks *lock);
