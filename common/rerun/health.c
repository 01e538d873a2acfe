#include "common/rerun/health.h"

#include <inttypes.h>
#include <stdlib.h>

static const struct json_schema range_schema = {SCHEMA_LIST, 2, 2, .item = INTEGER_IN(0, 1000000)};

const char *const sentinel_names[] = {"launch", "bandwidth", "compute", NULL};

/* clang-format off */
const struct json_schema sentinels_schema = {FIELDS(
    MUST("launch", &schema_counting),
    MUST("bandwidth", &schema_counting),
    MUST("compute", &schema_counting)),
    .open = true};

const struct json_schema health_schema = {FIELDS(
    MAY("hardware_fault", &schema_text),
    MAY("calibration", &schema_text),
    MAY("unread", &schema_text),
    MAY("foreign_processes", &schema_natural),
    MAY("foreign_memory_bytes", &schema_natural),
    MAY("thermal_throttling", &schema_flag),
    MAY("throttle_reasons", INTEGER_IN(0, UINT32_MAX)),
    MAY("sm_mhz", &range_schema),
    MAY("memory_mhz", &range_schema),
    MAY("temperature_c", &range_schema),
    MAY("power_w", &range_schema),
    MAY("xids", LIST_OF(&schema_counting, 0, HEALTH_XIDS_MAX)),
    MAY("sentinel_ns", OPEN_OBJECT(
        MAY("before", &sentinels_schema),
        MAY("after", &sentinels_schema),
        MAY("usual", &sentinels_schema)))),
    .open = true};
/* clang-format on */

void range_add(struct range *range, int64_t reading)
{
    if (range->max == 0 || reading < range->min)
        range->min = reading;
    if (reading > range->max)
        range->max = reading;
}

static void range_merge(struct range *range, const struct range *more)
{
    if (more->max > 0) {
        range_add(range, more->max);
        range_add(range, more->min);
    }
}

static struct range range_decode(const json_t *value, const char *key)
{
    const json_t *pair = json_doc_at(value, key);

    return (struct range){json_doc_integer(json_array_get(pair, 0), "", 0),
                          json_doc_integer(json_array_get(pair, 1), "", 0)};
}

static json_t *range_encode(const struct range *range)
{
    return range->max ? json_pack("[II]", (json_int_t)range->min, (json_int_t)range->max) : NULL;
}

struct sentinels sentinels_decode(const json_t *value)
{
    struct sentinels sentinels;

    for (size_t i = 0; i < SENTINEL_COUNT; i++)
        sentinels.ns[i] = json_doc_integer(value, sentinel_names[i], 0);
    return sentinels;
}

json_t *sentinels_encode(const struct sentinels *sentinels)
{
    json_t *value = sentinels->ns[0] ? json_object() : NULL;

    for (size_t i = 0; value && i < SENTINEL_COUNT; i++)
        json_object_set_new(value, sentinel_names[i], json_integer(sentinels->ns[i]));
    return value;
}

void health_add_xid(struct health *health, int64_t xid)
{
    for (size_t i = 0; i < HEALTH_XIDS_MAX; i++) {
        if (health->xids[i] == 0 || health->xids[i] == xid) {
            health->xids[i] = xid;
            return;
        }
    }
}

struct health health_decode(const json_t *value)
{
    struct health health = {
        .foreign_processes = json_doc_integer(value, "foreign_processes", 0),
        .foreign_memory_bytes = json_doc_integer(value, "foreign_memory_bytes", 0),
        .thermal_throttling = json_doc_flag(value, "thermal_throttling"),
        .throttle_reasons = (uint32_t)json_doc_integer(value, "throttle_reasons", 0),
        .sm_mhz = range_decode(value, "sm_mhz"),
        .memory_mhz = range_decode(value, "memory_mhz"),
        .temperature_c = range_decode(value, "temperature_c"),
        .power_w = range_decode(value, "power_w"),
        .before = sentinels_decode(json_doc_at(value, "sentinel_ns.before")),
        .after = sentinels_decode(json_doc_at(value, "sentinel_ns.after")),
        .usual = sentinels_decode(json_doc_at(value, "sentinel_ns.usual")),
    };
    const json_t *xids = json_doc_at(value, "xids");

    TEXT_COPY(health.hardware_fault, json_doc_text_or(value, "hardware_fault", ""));
    TEXT_COPY(health.calibration, json_doc_text_or(value, "calibration", ""));
    TEXT_COPY(health.unread, json_doc_text_or(value, "unread", ""));
    for (size_t i = 0; i < json_array_size(xids); i++)
        health_add_xid(&health, json_doc_integer(json_array_get(xids, i), "", 0));
    return health;
}

static json_t *text_encode(const char *text)
{
    return *text ? json_doc_clean_text(text) : NULL;
}

static json_t *xids_encode(const struct health *health)
{
    json_t *xids = health->xids[0] ? json_array() : NULL;

    for (size_t i = 0; i < HEALTH_XIDS_MAX && health->xids[i]; i++)
        json_array_append_new(xids, json_integer(health->xids[i]));
    return xids;
}

static json_t *sentinel_ns_encode(const struct health *health)
{
    if (!health->before.ns[0] && !health->after.ns[0])
        return NULL;
    return json_pack("{so* so* so*}", "before", sentinels_encode(&health->before), "after",
                     sentinels_encode(&health->after), "usual", sentinels_encode(&health->usual));
}

json_t *health_encode(const struct health *health)
{
    /* clang-format off */
    return json_pack("{so* so* so* sI so* sb sI so* so* so* so* so* so*}",
        "hardware_fault", text_encode(health->hardware_fault),
        "calibration", text_encode(health->calibration),
        "unread", text_encode(health->unread),
        "foreign_processes", (json_int_t)health->foreign_processes,
        "foreign_memory_bytes",
            health->foreign_memory_bytes ? json_integer(health->foreign_memory_bytes) : NULL,
        "thermal_throttling", health->thermal_throttling,
        "throttle_reasons", (json_int_t)health->throttle_reasons,
        "sm_mhz", range_encode(&health->sm_mhz),
        "memory_mhz", range_encode(&health->memory_mhz),
        "temperature_c", range_encode(&health->temperature_c),
        "power_w", range_encode(&health->power_w),
        "xids", xids_encode(health),
        "sentinel_ns", sentinel_ns_encode(health));
    /* clang-format on */
}

void health_merge(struct health *health, const struct health *more)
{
    if (!*health->hardware_fault)
        TEXT_COPY(health->hardware_fault, more->hardware_fault);
    if (!*health->calibration)
        TEXT_COPY(health->calibration, more->calibration);
    if (!*health->unread)
        TEXT_COPY(health->unread, more->unread);
    if (more->foreign_processes > health->foreign_processes)
        health->foreign_processes = more->foreign_processes;
    if (more->foreign_memory_bytes > health->foreign_memory_bytes)
        health->foreign_memory_bytes = more->foreign_memory_bytes;
    health->thermal_throttling |= more->thermal_throttling;
    health->throttle_reasons |= more->throttle_reasons;
    range_merge(&health->sm_mhz, &more->sm_mhz);
    range_merge(&health->memory_mhz, &more->memory_mhz);
    range_merge(&health->temperature_c, &more->temperature_c);
    range_merge(&health->power_w, &more->power_w);
    for (size_t i = 0; i < HEALTH_XIDS_MAX && more->xids[i]; i++)
        health_add_xid(health, more->xids[i]);
    if (more->before.ns[0])
        health->before = more->before;
    if (more->after.ns[0])
        health->after = more->after;
    if (more->usual.ns[0])
        health->usual = more->usual;
}

/* What differs between the versions of the rule. */
struct rule {
    uint32_t slowing_reasons;
    int64_t clock_allowance_mhz;
    int64_t clock_allowance_per_mille;
};

static bool held(const struct rule *rule, const struct range *range, int64_t locked_mhz)
{
    const int64_t allowance_mhz =
        rule->clock_allowance_mhz + locked_mhz * rule->clock_allowance_per_mille / 1000;

    return llabs(range->min - locked_mhz) <= allowance_mhz &&
           llabs(range->max - locked_mhz) <= allowance_mhz;
}

static void find_disturbance(const struct rule *rule, const struct health *health,
                             const struct clocks *lock, struct buffer *reason)
{
    const uint32_t slowed = health->throttle_reasons & rule->slowing_reasons;

    if (health->foreign_processes > 0)
        buffer_printf(reason, "%" PRId64 " other process%s used the device",
                      health->foreign_processes, health->foreign_processes > 1 ? "es" : "");
    else if (*health->calibration)
        buffer_puts(reason, health->calibration);
    else if (health->thermal_throttling)
        buffer_printf(reason, "thermal throttling, at up to %" PRId64 " °C",
                      health->temperature_c.max);
    else if (slowed)
        buffer_printf(reason, "%s slowed the device: read %" PRId64 "-%" PRId64 " MHz",
                      slowed & THROTTLE_POWER_BRAKE ? "the power brake" : "a hardware slowdown",
                      health->sm_mhz.min, health->sm_mhz.max);
    else if (*health->unread)
        buffer_puts(reason, health->unread);
    else if (clocks_locked(lock) && !(held(rule, &health->sm_mhz, lock->sm_mhz) &&
                                      held(rule, &health->memory_mhz, lock->memory_mhz)))
        buffer_printf(reason,
                      "%s did not hold: read %" PRId64 "-%" PRId64 "/%" PRId64 "-%" PRId64 " MHz",
                      clocks_describe(lock).text, health->sm_mhz.min, health->sm_mhz.max,
                      health->memory_mhz.min, health->memory_mhz.max);
}

void health_find_disturbance(const struct health *health, const struct clocks *lock,
                             struct buffer *reason)
{
    /* The allowance is SOL-ExecBench's, whose records are the ones with locked clocks. */
    static const struct rule rule = {THROTTLE_HARDWARE_SLOWDOWN | THROTTLE_POWER_BRAKE,
                                     .clock_allowance_mhz = 50};

    find_disturbance(&rule, health, lock, reason);
}

void health_find_disturbance_v1(const struct health *health, const struct clocks *lock,
                                struct buffer *reason)
{
    static const struct rule rule = {.clock_allowance_per_mille = 5};

    find_disturbance(&rule, health, lock, reason);
}
