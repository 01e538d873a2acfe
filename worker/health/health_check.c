#include "worker/health/health_check.h"

#include "common/base/log.h"
#include "worker/health/baseline_file.h"
#include "worker/health/probe_process.h"
#include "worker/installed/installation.h"
#include "worker/machine/inventory.h"

struct health_check {
    struct health_check_spec spec;
    char *program;
    struct probe_process *watch;
    struct probe_process *calibration;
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

static void object(struct health_check *check, const char *why)
{
    note(check->health.calibration,
         check->calibrated ? "at the calibration after a trial, " : "at calibration, ", why);
}

struct health_check *health_check_start(const struct health_check_spec *spec)
{
    struct health_check *check = xcalloc(1, sizeof(*check));
    struct error err;

    check->spec = *spec;
    check->program = spec->program ? xstrdup(spec->program) : installation_path(TRIAL_PROGRAM);
    check->calibration_due = true;
    check->watch =
        probe_process_start((const char *const[]){check->program, "watch", spec->slot->id,
                                                  device_kind_names[spec->slot->kind], NULL},
                            spec->slot, NULL, spec->timeout_ms, &err);
    if (!check->watch)
        note(check->health.unread, "no watch for Xids: ", err.text);
    return check;
}

void health_check_follow_on(struct health_check *check, const struct health *last)
{
    check->health.before = last->after;
    check->health.usual = last->usual;
}

void health_check_destroy(struct health_check *check)
{
    if (!check)
        return;
    probe_process_destroy(check->watch);
    probe_process_destroy(check->calibration);
    json_decref(check->changed_device);
    free(check->program);
    free(check);
}

static void follow_watch(struct health_check *check, struct loop *loop)
{
    const bool ended = probe_process_advance(check->watch, loop);
    const json_t *reports = probe_process_reports(check->watch);
    const size_t count = json_array_size(reports);
    const struct health seen =
        health_decode(json_doc_at(json_array_get(reports, count - 1), "health"));
    const char *failure = probe_process_failure(check->watch);

    health_merge(&check->health, &seen);
    if (count == 1 && !check->ending)
        probe_process_let_run(check->watch);
    if (!ended)
        return;
    if (probe_process_timed_out(check->watch))
        note(check->health.hardware_fault, "the GPU does not answer: its watch ", failure);
    else if (failure || count < 2)
        note(check->health.unread, "the watch for Xids ", failure ? failure : "ended early");
    probe_process_destroy(check->watch);
    check->watch = NULL;
}

/* The signed rerun must not name the device or this machine's folders, so only the log does. */
static void judge_sentinels(struct health_check *check, const struct sentinels *reading,
                            int64_t version)
{
    const struct slot_info *slot = check->spec.slot;
    AUTO_FREE char *path = baseline_file_path(check->spec.baseline_folder, slot, version);
    AUTO(buffer_free) struct buffer reason = {0};
    struct baseline baseline;
    struct error err;

    if (baseline_file_load(path, &baseline, &err) < 0 ||
        (baseline_take(&baseline, reading, clocks_locked(&slot->clocks), !check->calibrated,
                       &reason) &&
         baseline_file_save(path, &baseline, &err) < 0)) {
        log_warning("the history %s: %s; remove it to start anew", path, err.text);
        object(check, "the device's history cannot be read or written");
        return;
    }
    if (!check->calibrated)
        check->health.usual = baseline_usual(&baseline);
    if (reason.size > 0) {
        log_warning("%s; if that change is meant to last, remove %s", reason.data, path);
        object(check, reason.data);
    }
}

void health_check_find_trouble(const struct health *health, const struct clocks *lock,
                               struct buffer *trouble)
{
    struct health excused = *health;

    if (health->throttle_reasons & THROTTLE_POWER_CAP && clocks_locked(lock)) {
        range_add(&excused.sm_mhz, lock->sm_mhz);
        excused.sm_mhz.min = lock->sm_mhz;
    }
    health_find_disturbance(&excused, lock, trouble);
}

/* Only a reading from an unchanged and undisturbed device reaches its baseline. */
static void judge(struct health_check *check, const json_t *report)
{
    const struct slot_info *slot = check->spec.slot;
    const struct health seen = health_decode(json_doc_at(report, "health"));
    const struct sentinels reading = sentinels_decode(json_doc_at(report, "sentinel_ns"));
    json_t *device = json_doc_at(report, "device");
    AUTO(buffer_free) struct buffer change = {0};
    AUTO(buffer_free) struct buffer disturbance = {0};

    note(check->health.hardware_fault, "", seen.hardware_fault);
    if (!check->calibrated)
        check->health.before = reading;
    else if (!*check->health.calibration)
        check->health.after = reading;
    if (device)
        inventory_find_change(slot, device, &change);
    json_decref(check->changed_device);
    check->changed_device = change.size > 0 ? json_incref(device) : NULL;
    health_check_find_trouble(&seen, &slot->clocks, &disturbance);
    if (disturbance.size == 0 && seen.foreign_memory_bytes > 0) {
        check->health.foreign_memory_bytes = seen.foreign_memory_bytes;
        buffer_printf(&disturbance, "processes that NVML does not list held %s MiB of the device",
                      text_count(seen.foreign_memory_bytes >> 20).text);
    }

    if (reading.ns[0] == 0)
        object(check, json_doc_text_or(report, "failure", "no sentinel ran"));
    else if (change.size > 0)
        object(check, change.data);
    else if (disturbance.size > 0)
        object(check, disturbance.data);
    else if (!inventory_knows_lock(slot))
        object(check, INVENTORY_LOCK_UNKNOWN);
    else if (!*check->health.hardware_fault)
        judge_sentinels(check, &reading, json_doc_integer(report, "version", 0));
}

static void follow_calibration(struct health_check *check, struct loop *loop)
{
    if (!probe_process_advance(check->calibration, loop))
        return;

    const char *failure = probe_process_failure(check->calibration);
    if (probe_process_timed_out(check->calibration)) {
        note(check->health.hardware_fault, "the GPU does not answer: its calibration ", failure);
    } else if (failure) {
        AUTO_FREE char *why = xasprintf("the process %s", failure);

        object(check, why);
    } else if (!check->stopped) {
        judge(check, json_array_get(probe_process_reports(check->calibration), 0));
    }
    probe_process_destroy(check->calibration);
    check->calibration = NULL;
    check->calibrated = true;
}

static void start_calibration(struct health_check *check)
{
    const struct health_check_spec *spec = &check->spec;
    struct error err;

    check->calibration_due = false;
    if (*check->health.hardware_fault)
        return;
    if (!check->calibrated && check->health.before.ns[0] > 0) {
        check->calibrated = true;
        return;
    }
    check->calibration =
        probe_process_start((const char *const[]){check->program, "calibrate",
                                                  device_kind_names[spec->slot->kind], NULL},
                            spec->slot, spec->cores, spec->timeout_ms, &err);
    if (!check->calibration)
        object(check, err.text);
}

bool health_check_advance(struct health_check *check, struct loop *loop)
{
    if (check->watch)
        follow_watch(check, loop);
    if (check->calibration_due &&
        (!check->watch || json_array_size(probe_process_reports(check->watch)) > 0))
        start_calibration(check);
    if (check->calibration)
        follow_calibration(check, loop);
    return !check->calibration_due && !check->calibration && !(check->ending && check->watch);
}

void health_check_calibrate(struct health_check *check)
{
    check->calibration_due = !check->stopped;
}

void health_check_finish(struct health_check *check)
{
    if (check->watch && !check->ending)
        probe_process_ask_to_end(check->watch);
    check->ending = true;
}

void health_check_stop(struct health_check *check)
{
    check->stopped = true;
    check->ending = true;
    check->calibration_due = false;
    if (check->watch)
        probe_process_kill(check->watch);
    if (check->calibration)
        probe_process_kill(check->calibration);
}

const struct health *health_check_health(const struct health_check *check)
{
    return &check->health;
}

const char *health_check_objection(const struct health_check *check)
{
    const struct health *health = &check->health;

    if (*health->hardware_fault)
        return health->hardware_fault;
    if (*health->calibration)
        return health->calibration;
    return *health->unread ? health->unread : NULL;
}

json_t *health_check_changed_device(const struct health_check *check)
{
    return check->changed_device;
}
