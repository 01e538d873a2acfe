#include "worker/daemon/worker.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "worker/storage/cache.h"

enum {
    FAULT_PAUSE_MS = 30000
};

int worker_open(struct worker *worker, const char *folder, const char *work_folder,
                const struct settings *settings, const struct worker_keys *keys,
                struct inventory *inventory, const struct cores *cores, struct error *err)
{
    AUTO_FREE char *spool_folder = xasprintf("%s/spool", folder);
    struct spool *spool = spool_open(spool_folder, err);

    *worker = (struct worker){
        .inventory = inventory,
        .cores = cores,
        .key = &keys->signing,
        .uplink = uplink_new(settings, &keys->link, inventory),
        .spool = spool,
        .disk = {folder, work_folder, spool, settings_cache_bytes(settings)},
        .cache_folder = xasprintf("%s/" CACHE_FOLDER, work_folder),
        .scratch_folder = xasprintf("%s/scratch", work_folder),
        .baseline_folder = xasprintf("%s/" BASELINE_FOLDER, folder),
        .veto_folder = xasprintf("%s/vetoes", folder),
        .resumes = -1,
    };
    if (!spool)
        return -1;
    EACH (slot, inventory->slots)
        quarantine_open(&worker->slots[slot->index].quarantine, folder,
                        &(struct quarantine_spec){inventory, worker->uplink,
                                                  worker->baseline_folder,
                                                  &cores->of_slot[slot->index], slot->index});
    if (inventory->pythons.count > 0)
        worker->data = data_folder_open(folder);
    file_remove_tree(worker->scratch_folder);
    return 0;
}

void worker_close(struct worker *worker)
{
    shared_modules_free(&worker->modules);
    for (size_t i = 0; i < SLOTS_MAX; i++) {
        outage_free(&worker->slots[i].outage);
        quarantine_close(&worker->slots[i].quarantine);
    }
    disk_close(&worker->disk);
    data_folder_destroy(worker->data);
    uplink_destroy(worker->uplink);
    spool_destroy(worker->spool);
    builds_free(&worker->builds);
    free(worker->cache_folder);
    free(worker->scratch_folder);
    free(worker->baseline_folder);
    free(worker->veto_folder);
}

static void follow_data(struct worker *worker, struct loop *loop)
{
    if (!worker->data || !data_folder_advance(worker->data, loop))
        return;

    json_t *marks = data_folder_marks(worker->data, inventory_inputs_max(worker->inventory));
    log_info("the data folder has %zu input file%s", json_array_size(marks),
             text_plural((int64_t)json_array_size(marks)));
    inventory_set_inputs_take(worker->inventory, marks);
    uplink_announce(worker->uplink);
}

void worker_advance(struct worker *worker, struct loop *loop)
{
    shared_modules_advance(&worker->modules, loop);
    for (size_t i = 0; i < worker->inventory->slots.count; i++) {
        struct slot_state *slot = &worker->slots[i];

        quarantine_advance(&slot->quarantine, slot_state_is_free(slot) && !worker->stopping, loop);
        outage_advance(&slot->outage,
                       slot_state_is_free(slot) && !slot->quarantine.reason && !worker->stopping,
                       loop);
    }
    follow_data(worker, loop);
    disk_advance(&worker->disk, loop);
}

const char *worker_why_paused(const struct worker *worker, int index)
{
    const struct slot_state *slot = &worker->slots[index];

    if (slot->quarantine.reason)
        return slot->quarantine.reason;
    if (!inventory_knows_lock(&worker->inventory->slots.items[index]))
        return INVENTORY_LOCK_UNKNOWN;
    if (*worker->disk.trouble.text)
        return worker->disk.trouble.text;
    if (slot->outage.reason)
        return slot->outage.reason;
    if (clock_ms() < slot->paused_until_ms)
        return slot->fault.text;
    return worker->stopping ? "the worker is stopping" : NULL;
}

int worker_jobs_ahead(const struct worker *worker, int index)
{
    const struct slot_state *slot = &worker->slots[index];

    return cores_are_apart(worker->cores, index) ? pace_jobs_ahead(&slot->pace, slot->building_ms)
                                                 : 1;
}

void worker_on_fault(struct worker *worker, int index, const char *fault)
{
    struct slot_state *slot = &worker->slots[index];

    log_warning("slot %d is paused for %s", index, text_span(FAULT_PAUSE_MS).text);
    error_set(&slot->fault, ERROR_FAILED, "after a fault: %s", fault);
    slot->paused_until_ms = clock_ms() + FAULT_PAUSE_MS;
}

void worker_on_resumes(struct worker *worker, int64_t resumes)
{
    for (size_t i = 0; i < worker->inventory->slots.count; i++) {
        struct slot_state *slot = &worker->slots[i];

        if (worker->resumes >= 0 && resumes > worker->resumes) {
            slot->paused_until_ms = 0;
            outage_end(&slot->outage, "an operator resumed it");
        }
        quarantine_on_resumes(&slot->quarantine, resumes);
    }
    worker->resumes = resumes;
}

bool slot_state_is_free(const struct slot_state *slot)
{
    return !slot->user && !slot->quarantine.check && !slot->outage.control;
}

void slot_state_set_busy(struct slot_state *slot, bool busy)
{
    slot->busy_ms = slot_state_busy_ms(slot);
    slot->busy_since_ms = busy ? clock_ms() : 0;
}

int64_t slot_state_busy_ms(const struct slot_state *slot)
{
    return slot->busy_ms + (slot->busy_since_ms ? clock_ms() - slot->busy_since_ms : 0);
}
