#include "worker/health/quarantine.h"

#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log.h"

enum {
    IDLE_GAP_MS = 5 * 60 * 1000,
    RETRY_MS_MIN = 1000,
    RETRY_MS_MAX = 60000,
    REST_MS_MIN = 60000,
    REST_MS_MAX = 3600000,
    RECENT_MS = 1000,
    FILE_BYTES_MAX = 64 << 10
};

static const struct slot_info *slot_of(const struct quarantine *quarantine)
{
    return &quarantine->spec.inventory->slots.items[quarantine->spec.slot];
}

static bool has_health_checks(const struct quarantine *quarantine)
{
    return device_traits[slot_of(quarantine)->kind]->has_health_checks;
}

static void save(const struct quarantine *quarantine)
{
    json_auto_t *stored = json_pack("{so sI}", "reason", json_doc_clean_text(quarantine->reason),
                                    "resumes", (json_int_t)quarantine->resumes);
    AUTO_FREE char *folder = file_folder_of(quarantine->path);
    AUTO(buffer_free) struct buffer text = {0};
    struct error err;

    json_doc_pretty(stored, &text);
    if (file_make_folder(folder, 0700, &err) < 0 ||
        file_replace(quarantine->path, text.data, text.size, 0600, &err) < 0)
        log_warning("the quarantine of slot %d will not outlast a restart: %s",
                    quarantine->spec.slot, err.text);
}

static void tell(const struct quarantine *quarantine)
{
    log_warning("slot %d is quarantined until %s`reprise workers resume`: %s",
                quarantine->spec.slot,
                has_health_checks(quarantine) ? "it passes a calibration, or "
                : quarantine->hung            ? "the process is gone, or "
                                              : "",
                quarantine->reason);
}

static void impose(struct quarantine *quarantine, const char *reason)
{
    const bool is_new = !text_equal(quarantine->reason, reason);

    free(quarantine->reason);
    quarantine->reason = xstrdup(reason);
    quarantine->last_ms = 0;
    tell(quarantine);
    if (is_new)
        save(quarantine);
}

static void lift(struct quarantine *quarantine, const char *why)
{
    if (!quarantine->reason)
        return;
    log_info("slot %d is back in service: %s", quarantine->spec.slot, why);
    free(quarantine->reason);
    quarantine->reason = NULL;
    quarantine->hung = false;
    if (inventory_knows_lock(slot_of(quarantine)))
        quarantine->due_ms = clock_ms() + IDLE_GAP_MS;
    unlink(quarantine->path);
}

/* The file is named for the device, whose index may change. */
void quarantine_open(struct quarantine *quarantine, const char *worker_folder,
                     const struct quarantine_spec *spec)
{
    *quarantine = (struct quarantine){*spec, .resumes = -1, .due_ms = clock_ms() + IDLE_GAP_MS,
                                      .retry_ms = RETRY_MS_MIN, .rest_ms = REST_MS_MIN};

    if (!inventory_knows_lock(slot_of(quarantine))) {
        log_warning("slot %d takes no job yet: " INVENTORY_LOCK_UNKNOWN, spec->slot);
        quarantine->due_ms = clock_ms();
    }

    const struct digest name = json_doc_digest(json_doc_at(slot_of(quarantine)->document, "id"));
    quarantine->path = xasprintf("%s/quarantine/%s.json", worker_folder, digest_hex(&name));
    if (!file_exists(quarantine->path))
        return;

    struct error err = {0};
    json_auto_t *stored = json_doc_read(quarantine->path, FILE_BYTES_MAX, &err);
    quarantine->reason = xstrdup(json_doc_text_or(stored, "reason", err.text));
    quarantine->resumes = json_doc_integer(stored, "resumes", -1);
    quarantine->due_ms = clock_ms();
    tell(quarantine);
}

void quarantine_close(struct quarantine *quarantine)
{
    health_check_destroy(quarantine->check);
    free(quarantine->reason);
    free(quarantine->path);
    *quarantine = (struct quarantine){0};
}

/* Sets the next calibration, and doubles the wait for the one after it. */
static void back_off(struct quarantine *quarantine, int64_t *wait_ms, int64_t wait_ms_max)
{
    quarantine->due_ms = clock_ms() + *wait_ms;
    *wait_ms = 2 * *wait_ms < wait_ms_max ? 2 * *wait_ms : wait_ms_max;
}

static void advertise(struct quarantine *quarantine, const json_t *device)
{
    struct error err;

    if (inventory_update(quarantine->spec.inventory, quarantine->spec.slot, device, &err) < 0) {
        log_warning("slot %d: %s", quarantine->spec.slot, err.text);
        return;
    }
    log_info("slot %d is advertised again, with %s", quarantine->spec.slot,
             clocks_describe(&slot_of(quarantine)->clocks).text);
    uplink_announce(quarantine->spec.uplink);
}

static void take_findings(struct quarantine *quarantine, const struct health_check *check)
{
    const char *objection = health_check_objection(check);
    const bool knew_lock = inventory_knows_lock(slot_of(quarantine));

    if (health_check_changed_device(check))
        advertise(quarantine, health_check_changed_device(check));
    if (objection) {
        /* Such a slot is paused as it is, and its calibration could not pass. */
        if (knew_lock || *health_check_health(check)->hardware_fault)
            impose(quarantine, objection);
        back_off(quarantine, &quarantine->retry_ms, RETRY_MS_MAX);
    } else {
        lift(quarantine, "it passed a calibration");
        quarantine->due_ms = clock_ms() + IDLE_GAP_MS;
    }
}

/* Only a whole job shortens the wait again, so that a device that comes and goes takes few. */
void quarantine_after_check(struct quarantine *quarantine, const struct health_check *check)
{
    take_findings(quarantine, check);
    if (quarantine->reason)
        return;
    quarantine->retry_ms = RETRY_MS_MIN;
    quarantine->last = *health_check_health(check);
    quarantine->last_ms = clock_ms();
}

void quarantine_after_trials(struct quarantine *quarantine, const char *hardware_fault, bool timed,
                             const char *disturbance)
{
    AUTO_FREE char *repeated = xasprintf("%d jobs in a row were unclean, and in the last %s",
                                         QUARANTINE_UNCLEAN_JOBS_MAX, disturbance);

    if (timed)
        quarantine->unclean_jobs = *disturbance ? quarantine->unclean_jobs + 1 : 0;
    if (*hardware_fault || quarantine->unclean_jobs == QUARANTINE_UNCLEAN_JOBS_MAX) {
        if (!text_equal(quarantine->reason, hardware_fault))
            impose(quarantine, *hardware_fault ? hardware_fault : repeated);
        back_off(quarantine, &quarantine->rest_ms, REST_MS_MAX);
        quarantine->unclean_jobs = 0;
    } else if (timed && !*disturbance) {
        quarantine->rest_ms = REST_MS_MIN;
    }
}

const struct health *quarantine_recent_check(const struct quarantine *quarantine)
{
    return quarantine->last_ms && clock_ms() < quarantine->last_ms + RECENT_MS ? &quarantine->last
                                                                               : NULL;
}

void quarantine_on_hung(struct quarantine *quarantine)
{
    quarantine->hung = true;
    impose(quarantine, "a trial's process is hung: it was killed, and is still there");
}

void quarantine_on_hung_gone(struct quarantine *quarantine)
{
    quarantine->hung = false;
    quarantine->due_ms = clock_ms();
    if (!has_health_checks(quarantine))
        lift(quarantine, "the hung process is gone");
}

/* The count is kept with the quarantine, so that a resume counts though the worker was away. */
void quarantine_on_resumes(struct quarantine *quarantine, int64_t resumes)
{
    if (resumes == quarantine->resumes)
        return;
    if (quarantine->resumes >= 0 && resumes > quarantine->resumes)
        lift(quarantine, "an operator has resumed it");
    quarantine->resumes = resumes;
    if (quarantine->reason)
        save(quarantine);
}

void quarantine_advance(struct quarantine *quarantine, bool idle, struct loop *loop)
{
    if (!has_health_checks(quarantine))
        return;
    if (!quarantine->check && idle && clock_ms() >= quarantine->due_ms)
        quarantine->check = health_check_start(&(struct health_check_spec){
            slot_of(quarantine), quarantine->spec.baseline_folder,
            .timeout_ms = HEALTH_CHECK_TIMEOUT_MS, .cores = quarantine->spec.cores});
    if (!quarantine->check) {
        if (idle)
            loop_wake_at(loop, quarantine->due_ms);
        return;
    }
    if (!health_check_advance(quarantine->check, loop))
        return;
    health_check_finish(quarantine->check);
    if (!health_check_advance(quarantine->check, loop))
        return;
    take_findings(quarantine, quarantine->check);
    health_check_destroy(quarantine->check);
    quarantine->check = NULL;
    /* An attempt may be waiting for the slot. */
    loop_wake_now(loop);
}
