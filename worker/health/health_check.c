#include "worker/health/health_check.h"

#include "common/base/log.h"
#include "worker/health/baseline_file.h"
#include "worker/health/probe_process.h"
#include "worker/installed/installation.h"
#include "worker/machine/inventory.h"

struct checkup {
    struct checkup_spec spec;
    char *program;
    struct inquiry *watch;
    struct inquiry *calibration;
    bool calibration_due;
    bool calibrated; /* The calibration before the job is over. */
    bool ending;
    bool stopped;
    struct health health;
    json_t *changed_device;
};

/* The first finding of each kind stands: later ones may only follow from it. */
static void note(char *field, const char *prefix, const char *text)
{
    AUTO_FREE char *whole = xasprintf("%s%s", prefix, text);

    if (!*field)
        text_copy(field, HEALTH_TEXT_BYTES, whole);
}

static void object(struct checkup *checkup, const char *why)
{
    note(checkup->health.calibration,
         checkup->calibrated ? "at the calibration after a trial, " : "at calibration, ", why);
}

struct checkup *checkup_start(const struct checkup_spec *spec)
{
    struct checkup *checkup = xcalloc(1, sizeof(*checkup));
    struct error err;

    checkup->spec = *spec;
    checkup->program = spec->program ? xstrdup(spec->program) : installation_path(TRIAL_PROGRAM);
    checkup->calibration_due = true;
    checkup->watch =
        inquiry_start((const char *const[]){checkup->program, "watch", spec->slot->id, NULL},
                      spec->slot->id, NULL, spec->timeout_ms, &err);
    if (!checkup->watch)
        note(checkup->health.unread, "no watch for Xids: ", err.text);
    return checkup;
}

void checkup_follow_on(struct checkup *checkup, const struct health *last)
{
    checkup->health.before = last->after;
    checkup->health.usual = last->usual;
}

void checkup_destroy(struct checkup *checkup)
{
    if (!checkup)
        return;
    inquiry_destroy(checkup->watch);
    inquiry_destroy(checkup->calibration);
    json_decref(checkup->changed_device);
    free(checkup->program);
    free(checkup);
}

static void follow_watch(struct checkup *checkup, struct loop *loop)
{
    const bool ended = inquiry_advance(checkup->watch, loop);
    const json_t *reports = inquiry_reports(checkup->watch);
    const size_t count = json_array_size(reports);
    const struct health seen = health_decode(doc_at(json_array_get(reports, count - 1), "health"));
    const char *failure = inquiry_failure(checkup->watch);

    health_merge(&checkup->health, &seen);
    if (count == 1 && !checkup->ending)
        inquiry_let_run(checkup->watch);
    if (!ended)
        return;
    if (inquiry_timed_out(checkup->watch))
        note(checkup->health.hardware_fault, "the GPU does not answer: its watch ", failure);
    else if (failure || count < 2)
        note(checkup->health.unread, "the watch for Xids ", failure ? failure : "ended early");
    inquiry_destroy(checkup->watch);
    checkup->watch = NULL;
}

/* The signed rerun must not name the device or this machine's folders, so only the log does. */
static void judge_sentinels(struct checkup *checkup, const struct sentinels *reading,
                            int64_t version)
{
    const struct slot_info *slot = checkup->spec.slot;
    AUTO_FREE char *path = history_path(checkup->spec.history_folder, slot, version);
    AUTO(buffer_free) struct buffer reason = {0};
    struct baseline baseline;
    struct error err;

    if (history_load(path, &baseline, &err) < 0 ||
        (baseline_take(&baseline, reading, clocks_locked(&slot->clocks), !checkup->calibrated,
                       &reason) &&
         history_save(path, &baseline, &err) < 0)) {
        log_warning("the history %s: %s; remove it to start anew", path, err.text);
        object(checkup, "the device's history cannot be read or written");
        return;
    }
    if (!checkup->calibrated)
        checkup->health.usual = baseline_usual(&baseline);
    if (reason.size > 0) {
        log_warning("%s; if that change is meant to last, remove %s", reason.data, path);
        object(checkup, reason.data);
    }
}

void checkup_find_trouble(const struct health *health, const struct clocks *lock,
                          struct buffer *trouble)
{
    struct health excused = *health;

    if (health->throttle_reasons & THROTTLE_POWER_CAP && clocks_locked(lock)) {
        range_add(&excused.sm_mhz, lock->sm_mhz);
        excused.sm_mhz.min = lock->sm_mhz;
    }
    health_find_disturbance(&excused, lock, trouble);
}

/* Only a reading from an unchanged and undisturbed device reaches its history. */
static void judge(struct checkup *checkup, const json_t *report)
{
    const struct slot_info *slot = checkup->spec.slot;
    const struct health seen = health_decode(doc_at(report, "health"));
    const struct sentinels reading = sentinels_decode(doc_at(report, "sentinel_ns"));
    json_t *device = doc_at(report, "device");
    AUTO(buffer_free) struct buffer change = {0};
    AUTO(buffer_free) struct buffer disturbance = {0};

    note(checkup->health.hardware_fault, "", seen.hardware_fault);
    if (!checkup->calibrated)
        checkup->health.before = reading;
    else if (!*checkup->health.calibration)
        checkup->health.after = reading;
    if (device)
        inventory_find_change(slot, device, &change);
    json_decref(checkup->changed_device);
    checkup->changed_device = change.size > 0 ? json_incref(device) : NULL;
    checkup_find_trouble(&seen, &slot->clocks, &disturbance);
    if (disturbance.size == 0 && seen.foreign_memory_bytes > 0) {
        checkup->health.foreign_memory_bytes = seen.foreign_memory_bytes;
        buffer_printf(&disturbance, "processes that NVML does not list held %s MiB of the device",
                      text_count(seen.foreign_memory_bytes >> 20).text);
    }

    if (reading.ns[0] == 0)
        object(checkup, doc_text_or(report, "failure", "no sentinel ran"));
    else if (change.size > 0)
        object(checkup, change.data);
    else if (disturbance.size > 0)
        object(checkup, disturbance.data);
    else if (!inventory_knows_lock(slot))
        object(checkup, INVENTORY_LOCK_UNKNOWN);
    else if (!*checkup->health.hardware_fault)
        judge_sentinels(checkup, &reading, doc_integer(report, "version", 0));
}

static void follow_calibration(struct checkup *checkup, struct loop *loop)
{
    if (!inquiry_advance(checkup->calibration, loop))
        return;

    const char *failure = inquiry_failure(checkup->calibration);
    if (inquiry_timed_out(checkup->calibration)) {
        note(checkup->health.hardware_fault, "the GPU does not answer: its calibration ", failure);
    } else if (failure) {
        AUTO_FREE char *why = xasprintf("the process %s", failure);

        object(checkup, why);
    } else if (!checkup->stopped) {
        judge(checkup, json_array_get(inquiry_reports(checkup->calibration), 0));
    }
    inquiry_destroy(checkup->calibration);
    checkup->calibration = NULL;
    checkup->calibrated = true;
}

static void start_calibration(struct checkup *checkup)
{
    const struct checkup_spec *spec = &checkup->spec;
    struct error err;

    checkup->calibration_due = false;
    if (*checkup->health.hardware_fault)
        return;
    if (!checkup->calibrated && checkup->health.before.ns[0] > 0) {
        checkup->calibrated = true;
        return;
    }
    checkup->calibration = inquiry_start((const char *const[]){checkup->program, "calibrate", NULL},
                                         spec->slot->id, spec->cores, spec->timeout_ms, &err);
    if (!checkup->calibration)
        object(checkup, err.text);
}

bool checkup_advance(struct checkup *checkup, struct loop *loop)
{
    if (checkup->watch)
        follow_watch(checkup, loop);
    if (checkup->calibration_due &&
        (!checkup->watch || json_array_size(inquiry_reports(checkup->watch)) > 0))
        start_calibration(checkup);
    if (checkup->calibration)
        follow_calibration(checkup, loop);
    return !checkup->calibration_due && !checkup->calibration &&
           !(checkup->ending && checkup->watch);
}

void checkup_calibrate(struct checkup *checkup)
{
    checkup->calibration_due = !checkup->stopped;
}

void checkup_finish(struct checkup *checkup)
{
    if (checkup->watch && !checkup->ending)
        inquiry_ask_to_end(checkup->watch);
    checkup->ending = true;
}

void checkup_stop(struct checkup *checkup)
{
    checkup->stopped = true;
    checkup->ending = true;
    checkup->calibration_due = false;
    if (checkup->watch)
        inquiry_kill(checkup->watch);
    if (checkup->calibration)
        inquiry_kill(checkup->calibration);
}

const struct health *checkup_health(const struct checkup *checkup)
{
    return &checkup->health;
}

const char *checkup_objection(const struct checkup *checkup)
{
    const struct health *health = &checkup->health;

    if (*health->hardware_fault)
        return health->hardware_fault;
    if (*health->calibration)
        return health->calibration;
    return *health->unread ? health->unread : NULL;
}

json_t *checkup_changed_device(const struct checkup *checkup)
{
    return checkup->changed_device;
}
