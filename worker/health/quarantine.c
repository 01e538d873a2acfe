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

static const struct slot_info *slot_of(const struct ward *ward)
{
    return &ward->spec.inventory->slots.items[ward->spec.slot];
}

static void save(const struct ward *ward)
{
    json_auto_t *stored = json_pack("{so sI}", "reason", doc_clean_text(ward->quarantine),
                                    "resumes", (json_int_t)ward->resumes);
    AUTO_FREE char *folder = file_folder_of(ward->path);
    AUTO(buffer_free) struct buffer text = {0};
    struct error err;

    doc_pretty(stored, &text);
    if (file_make_folder(folder, 0700, &err) < 0 ||
        file_replace(ward->path, text.data, text.size, 0600, &err) < 0)
        log_warning("the quarantine of slot %d will not outlast a restart: %s", ward->spec.slot,
                    err.text);
}

static void tell(const struct ward *ward)
{
    log_warning("slot %d is quarantined until %s`reprise workers resume`: %s", ward->spec.slot,
                slot_of(ward)->kind == DEVICE_CUDA ? "it passes a calibration, or "
                : ward->hung                       ? "the process is gone, or "
                                                   : "",
                ward->quarantine);
}

static void quarantine(struct ward *ward, const char *reason)
{
    const bool is_new = !text_equal(ward->quarantine, reason);

    free(ward->quarantine);
    ward->quarantine = xstrdup(reason);
    ward->last_ms = 0;
    tell(ward);
    if (is_new)
        save(ward);
}

static void lift(struct ward *ward, const char *why)
{
    if (!ward->quarantine)
        return;
    log_info("slot %d is back in service: %s", ward->spec.slot, why);
    free(ward->quarantine);
    ward->quarantine = NULL;
    ward->hung = false;
    if (inventory_knows_lock(slot_of(ward)))
        ward->due_ms = clock_ms() + IDLE_GAP_MS;
    unlink(ward->path);
}

/* The file is named for the device, whose index may change. */
void ward_open(struct ward *ward, const char *worker_folder, const struct ward_spec *spec)
{
    *ward = (struct ward){*spec, .resumes = -1, .due_ms = clock_ms() + IDLE_GAP_MS,
                          .retry_ms = RETRY_MS_MIN, .rest_ms = REST_MS_MIN};

    if (!inventory_knows_lock(slot_of(ward))) {
        log_warning("slot %d takes no job yet: " INVENTORY_LOCK_UNKNOWN, spec->slot);
        ward->due_ms = clock_ms();
    }

    const struct digest name = doc_digest(doc_at(slot_of(ward)->document, "id"));
    ward->path = xasprintf("%s/quarantine/%s.json", worker_folder, digest_hex(&name));
    if (!file_exists(ward->path))
        return;

    struct error err = {0};
    json_auto_t *stored = doc_read(ward->path, FILE_BYTES_MAX, &err);
    ward->quarantine = xstrdup(doc_text_or(stored, "reason", err.text));
    ward->resumes = doc_integer(stored, "resumes", -1);
    ward->due_ms = clock_ms();
    tell(ward);
}

void ward_close(struct ward *ward)
{
    checkup_destroy(ward->checkup);
    free(ward->quarantine);
    free(ward->path);
    *ward = (struct ward){0};
}

/* Sets the next calibration, and doubles the wait for the one after it. */
static void back_off(struct ward *ward, int64_t *wait_ms, int64_t wait_ms_max)
{
    ward->due_ms = clock_ms() + *wait_ms;
    *wait_ms = 2 * *wait_ms < wait_ms_max ? 2 * *wait_ms : wait_ms_max;
}

static void advertise(struct ward *ward, const json_t *device)
{
    struct error err;

    if (inventory_update(ward->spec.inventory, ward->spec.slot, device, &err) < 0) {
        log_warning("slot %d: %s", ward->spec.slot, err.text);
        return;
    }
    log_info("slot %d is advertised again, with %s", ward->spec.slot,
             clocks_describe(&slot_of(ward)->clocks).text);
    uplink_announce(ward->spec.uplink);
}

static void take_findings(struct ward *ward, const struct checkup *checkup)
{
    const char *objection = checkup_objection(checkup);
    const bool knew_lock = inventory_knows_lock(slot_of(ward));

    if (checkup_changed_device(checkup))
        advertise(ward, checkup_changed_device(checkup));
    if (objection) {
        /* Such a slot is paused as it is, and its calibration could not pass. */
        if (knew_lock || *checkup_health(checkup)->hardware_fault)
            quarantine(ward, objection);
        back_off(ward, &ward->retry_ms, RETRY_MS_MAX);
    } else {
        lift(ward, "it passed a calibration");
        ward->due_ms = clock_ms() + IDLE_GAP_MS;
    }
}

/* Only a whole job shortens the wait again, so that a device that comes and goes takes few. */
void ward_after_checkup(struct ward *ward, const struct checkup *checkup)
{
    take_findings(ward, checkup);
    if (ward->quarantine)
        return;
    ward->retry_ms = RETRY_MS_MIN;
    ward->last = *checkup_health(checkup);
    ward->last_ms = clock_ms();
}

void ward_after_trials(struct ward *ward, const char *hardware_fault, bool timed,
                       const char *disturbance)
{
    AUTO_FREE char *repeated = xasprintf("%d jobs in a row were unclean, and in the last %s",
                                         WARD_UNCLEAN_JOBS_MAX, disturbance);

    if (timed)
        ward->unclean_jobs = *disturbance ? ward->unclean_jobs + 1 : 0;
    if (*hardware_fault || ward->unclean_jobs == WARD_UNCLEAN_JOBS_MAX) {
        if (!text_equal(ward->quarantine, hardware_fault))
            quarantine(ward, *hardware_fault ? hardware_fault : repeated);
        back_off(ward, &ward->rest_ms, REST_MS_MAX);
        ward->unclean_jobs = 0;
    } else if (timed && !*disturbance) {
        ward->rest_ms = REST_MS_MIN;
    }
}

const struct health *ward_recent_checkup(const struct ward *ward)
{
    return ward->last_ms && clock_ms() < ward->last_ms + RECENT_MS ? &ward->last : NULL;
}

void ward_on_hung(struct ward *ward)
{
    ward->hung = true;
    quarantine(ward, "a trial's process is hung: it was killed, and is still there");
}

void ward_on_hung_gone(struct ward *ward)
{
    ward->hung = false;
    ward->due_ms = clock_ms();
    if (slot_of(ward)->kind != DEVICE_CUDA)
        lift(ward, "the hung process is gone");
}

/* The count is kept with the quarantine, so that a resume counts though the worker was away. */
void ward_on_resumes(struct ward *ward, int64_t resumes)
{
    if (resumes == ward->resumes)
        return;
    if (ward->resumes >= 0 && resumes > ward->resumes)
        lift(ward, "an operator has resumed it");
    ward->resumes = resumes;
    if (ward->quarantine)
        save(ward);
}

void ward_advance(struct ward *ward, bool idle, struct loop *loop)
{
    if (slot_of(ward)->kind != DEVICE_CUDA)
        return;
    if (!ward->checkup && idle && clock_ms() >= ward->due_ms)
        ward->checkup = checkup_start(
            &(struct checkup_spec){slot_of(ward), ward->spec.history_folder,
                                   .timeout_ms = CHECKUP_TIMEOUT_MS, .cores = ward->spec.cores});
    if (!ward->checkup) {
        if (idle)
            loop_wake_at(loop, ward->due_ms);
        return;
    }
    if (!checkup_advance(ward->checkup, loop))
        return;
    checkup_finish(ward->checkup);
    if (!checkup_advance(ward->checkup, loop))
        return;
    take_findings(ward, ward->checkup);
    checkup_destroy(ward->checkup);
    ward->checkup = NULL;
    /* An attempt may be waiting for the slot. */
    loop_wake_now(loop);
}
