/* What a worker's attempts share: its slots, its spool and its link. */
#pragma once

#include "worker/health/quarantine.h"
#include "worker/machine/cores.h"
#include "worker/storage/data_folder.h"
#include "worker/storage/disk.h"

enum ending {
    ENDING_RESULT,
    ENDING_HANDED_BACK,
    ENDING_FAULT,
    ENDING_CANCELLED,
    ENDING_COUNT
};

/* A slot at work. */
struct station {
    const struct attempt *user; /* Who has the device, or NULL. */
    size_t in_line;             /* Its attempts that have not ended, as counted in this turn. */
    struct ward ward;
    struct error fault; /* The machine's last one, for which the slot is paused a while. */
    int64_t paused_until_ms;

    int64_t trials;
    int64_t busy_ms;
    int64_t busy_since_ms; /* 0 unless a trial runs. */
};

struct workshop {
    struct inventory *inventory;
    const struct cores *cores;
    const struct signing_key *key;
    struct uplink *uplink;
    struct spool *spool;
    struct disk disk;
    char *cache_folder;
    char *scratch_folder;
    char *history_folder;
    struct data_folder *data; /* NULL without a Python environment, since only that reads any. */
    bool stopping;
    bool allotted;   /* A batch system may signal all its processes at any time. */
    int64_t resumes; /* As last heard from the coordinator, or -1. */
    int64_t endings[ENDING_COUNT];
    struct station stations[SLOTS_MAX];
};

/* All that it is given must outlive it. The caller closes it either way. */
MUST_CHECK int workshop_open(struct workshop *workshop, const char *folder, const char *work_folder,
                             const struct settings *settings, const struct worker_keys *keys,
                             struct inventory *inventory, const struct cores *cores,
                             struct error *err);
void workshop_close(struct workshop *workshop);

/* Calibrates idle slots, and looks after the data folder and the disk. */
void workshop_advance(struct workshop *workshop, struct loop *loop);

/* Why the slot takes no job now, or NULL. */
const char *workshop_why_paused(const struct workshop *workshop, int slot);

/* Pauses a slot for a while, lest a broken machine use up the tries of one job after another. */
void workshop_on_fault(struct workshop *workshop, int slot, const char *fault);

/* Takes the count of the operator's resumes, whose growth lifts quarantines and such pauses. */
void workshop_on_resumes(struct workshop *workshop, int64_t resumes);

void station_set_busy(struct station *station, bool busy);
int64_t station_busy_ms(const struct station *station);
