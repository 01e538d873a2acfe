/* A device's health readings over a rerun. Zeroed, it says that nothing was read. */
#pragma once

#include "common/json/json_schema.h"
#include "common/profile/profile.h"

struct range {
    int64_t min;
    int64_t max; /* 0 when nothing was read. */
};

enum sentinel {
    SENTINEL_LAUNCH,
    SENTINEL_BANDWIDTH,
    SENTINEL_COMPUTE,
    SENTINEL_COUNT
};

/* How long each sentinel kernel took. Zeroed when they did not run. */
struct sentinels {
    int64_t ns[SENTINEL_COUNT];
};

enum {
    HEALTH_TEXT_BYTES = 512,
    HEALTH_XIDS_MAX = 8
};

/* Of NVML's throttle reasons. The last two cut the clock by half or more. */
enum {
    THROTTLE_POWER_CAP = 0x04,
    THROTTLE_HARDWARE_SLOWDOWN = 0x08,
    THROTTLE_POWER_BRAKE = 0x80
};

struct health {
    char hardware_fault[HEALTH_TEXT_BYTES]; /* The reading that showed it, or empty. */
    char calibration[HEALTH_TEXT_BYTES];    /* The reading that was out of limits, or empty. */
    char unread[HEALTH_TEXT_BYTES];         /* A needed reading that could not be had, or empty. */
    int64_t foreign_processes;
    int64_t foreign_memory_bytes; /* What a calibration found in use by no listed process. */
    bool thermal_throttling;
    uint32_t throttle_reasons; /* NVML's bits, of every reading. */
    struct range sm_mhz;
    struct range memory_mhz;
    struct range temperature_c;
    struct range power_w;
    int64_t xids[HEALTH_XIDS_MAX]; /* The first distinct ones, and then zeros. */
    struct sentinels before;
    struct sentinels after;
    struct sentinels usual; /* The device's history. */
};

extern const struct json_schema health_schema;
extern const struct json_schema sentinels_schema;
extern const char *const sentinel_names[];

struct sentinels sentinels_decode(const json_t *value);
json_t *sentinels_encode(const struct sentinels *sentinels); /* NULL when they did not run. */

void health_add_xid(struct health *health, int64_t xid);
void range_add(struct range *range, int64_t reading);

/* The value must have passed health_schema. */
struct health health_decode(const json_t *value);
json_t *health_encode(const struct health *health);
void health_merge(struct health *health, const struct health *more);

/* Appends what disturbed the timing, if anything did; a hardware fault is not looked at. `lock` is
 * the clocks that had to hold. */
void health_find_disturbance(const struct health *health, const struct clocks *lock,
                             struct buffer *reason);

/* The first version of that rule, for auditing the verdicts that it gave. It never changes. */
void health_find_disturbance_v1(const struct health *health, const struct clocks *lock,
                                struct buffer *reason);
