#include "worker/daemon/worker.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "worker/storage/cache.h"

enum {
    FAULT_PAUSE_MS = 30000
};

int workshop_open(struct workshop *workshop, const char *folder, const char *work_folder,
                  const struct settings *settings, const struct worker_keys *keys,
                  struct inventory *inventory, const struct cores *cores, struct error *err)
{
    AUTO_FREE char *spool_folder = xasprintf("%s/spool", folder);
    struct spool *spool = spool_open(spool_folder, err);

    *workshop = (struct workshop){
        .inventory = inventory,
        .cores = cores,
        .key = &keys->signing,
        .uplink = uplink_new(settings, &keys->link, inventory),
        .spool = spool,
        .disk = {folder, work_folder, spool, settings_cache_bytes(settings)},
        .cache_folder = xasprintf("%s/" CACHE_FOLDER, work_folder),
        .scratch_folder = xasprintf("%s/scratch", work_folder),
        .history_folder = xasprintf("%s/" HISTORY_FOLDER, folder),
        .resumes = -1,
    };
    if (!spool)
        return -1;
    EACH (slot, inventory->slots)
        ward_open(&workshop->stations[slot->index].ward, folder,
                  &(struct ward_spec){inventory, workshop->uplink, workshop->history_folder,
                                      &cores->of_slot[slot->index], slot->index});
    if (inventory->pythons.count > 0)
        workshop->data = data_folder_open(folder);
    file_remove_tree(workshop->scratch_folder);
    return 0;
}

void workshop_close(struct workshop *workshop)
{
    for (size_t i = 0; i < SLOTS_MAX; i++)
        ward_close(&workshop->stations[i].ward);
    disk_close(&workshop->disk);
    data_folder_destroy(workshop->data);
    uplink_destroy(workshop->uplink);
    spool_destroy(workshop->spool);
    free(workshop->cache_folder);
    free(workshop->scratch_folder);
    free(workshop->history_folder);
}

static void follow_data(struct workshop *workshop, struct loop *loop)
{
    if (!workshop->data || !data_folder_advance(workshop->data, loop))
        return;

    json_t *marks = data_folder_marks(workshop->data, inventory_inputs_max(workshop->inventory));
    log_info("the data folder has %zu input file%s", json_array_size(marks),
             text_plural((int64_t)json_array_size(marks)));
    inventory_set_inputs_take(workshop->inventory, marks);
    uplink_announce(workshop->uplink);
}

void workshop_advance(struct workshop *workshop, struct loop *loop)
{
    EACH (slot, workshop->inventory->slots) {
        struct station *station = &workshop->stations[slot->index];

        ward_advance(&station->ward, !station->user && !workshop->stopping, loop);
    }
    follow_data(workshop, loop);
    disk_advance(&workshop->disk, loop);
}

const char *workshop_why_paused(const struct workshop *workshop, int slot)
{
    const struct station *station = &workshop->stations[slot];

    if (station->ward.quarantine)
        return station->ward.quarantine;
    if (!inventory_knows_lock(&workshop->inventory->slots.items[slot]))
        return INVENTORY_LOCK_UNKNOWN;
    if (*workshop->disk.trouble.text)
        return workshop->disk.trouble.text;
    if (clock_ms() < station->paused_until_ms)
        return station->fault.text;
    return workshop->stopping ? "the worker is stopping" : NULL;
}

void workshop_on_fault(struct workshop *workshop, int slot, const char *fault)
{
    struct station *station = &workshop->stations[slot];

    log_warning("slot %d is paused for %s", slot, text_span(FAULT_PAUSE_MS).text);
    error_set(&station->fault, ERROR_FAILED, "after a fault: %s", fault);
    station->paused_until_ms = clock_ms() + FAULT_PAUSE_MS;
}

void workshop_on_resumes(struct workshop *workshop, int64_t resumes)
{
    EACH (slot, workshop->inventory->slots) {
        struct station *station = &workshop->stations[slot->index];

        if (workshop->resumes >= 0 && resumes > workshop->resumes)
            station->paused_until_ms = 0;
        ward_on_resumes(&station->ward, resumes);
    }
    workshop->resumes = resumes;
}

void station_set_busy(struct station *station, bool busy)
{
    station->busy_ms = station_busy_ms(station);
    station->busy_since_ms = busy ? clock_ms() : 0;
    station->trials += busy;
}

int64_t station_busy_ms(const struct station *station)
{
    return station->busy_ms + (station->busy_since_ms ? clock_ms() - station->busy_since_ms : 0);
}
