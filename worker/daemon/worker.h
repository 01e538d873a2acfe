/* What a worker's attempts share: its slots, its spool and its link. */
#pragma once

#include "worker/compile/shared_modules.h"
#include "worker/control/outage.h"
#include "worker/daemon/builds.h"
#include "worker/daemon/pace.h"
#include "worker/health/quarantine.h"
#include "worker/machine/cores.h"
#include "worker/storage/data_folder.h"
#include "worker/storage/disk.h"

enum attempt_ending {
    ENDING_RESULT,
    ENDING_HANDED_BACK,
    ENDING_FAULT,
    ENDING_CANCELLED,
    ENDING_COUNT
};

/* A slot at work. */
struct slot_state {
    const struct attempt *user; /* Who has the device, or NULL. */
    size_t in_line;             /* Its attempts that have not ended, as counted in this turn. */
    int64_t building_ms;        /* The age of its oldest build, likewise. */
    struct pace pace;
    struct quarantine quarantine;
    struct outage outage;
    struct digest suspect; /* The solution after whose trial a control last failed. */
    struct error fault;    /* The machine's last one, for which the slot is paused a while. */
    int64_t paused_until_ms;

    int64_t trials;
    int64_t busy_ms;
    int64_t busy_since_ms; /* 0 unless a trial runs. */
};

struct worker {
    struct inventory *inventory;
    const struct cores *cores;
    const struct signing_key *key;
    struct uplink *uplink;
    struct spool *spool;
    struct disk disk;
    struct shared_modules modules;
    char *cache_folder;
    char *scratch_folder;
    char *baseline_folder;
    char *veto_folder;        /* A restored database may lack a veto that no later rerun repeats. */
    struct data_folder *data; /* NULL without a Python environment, since only that reads any. */
    bool stopping;
    bool is_pilot;   /* A batch system may signal all its processes at any time. */
    int64_t resumes; /* As last heard from the coordinator, or -1. */
    int64_t endings[ENDING_COUNT];
    struct builds builds;
    struct slot_state slots[SLOTS_MAX];
};

/* All that it is given must outlive it. The caller closes it either way. */
MUST_CHECK int worker_open(struct worker *worker, const char *folder, const char *work_folder,
                           const struct settings *settings, const struct worker_keys *keys,
                           struct inventory *inventory, const struct cores *cores,
                           struct error *err);
void worker_close(struct worker *worker);

/* Calibrates idle slots, tries paused ones, and looks after the data folder and the disk. */
void worker_advance(struct worker *worker, struct loop *loop);

/* Why the slot takes no job now, or NULL. */
const char *worker_why_paused(const struct worker *worker, int index);

int worker_jobs_ahead(const struct worker *worker, int index); /* That the slot asks for. */

/* Pauses a slot for a while, lest a broken machine use up the tries of one job after another. */
void worker_on_fault(struct worker *worker, int index, const char *fault);

/* Takes the count of the operator's resumes, whose growth lifts quarantines and such pauses. */
void worker_on_resumes(struct worker *worker, int64_t resumes);

bool slot_state_is_free(const struct slot_state *slot); /* Nothing has its device. */
void slot_state_set_busy(struct slot_state *slot, bool busy);
int64_t slot_state_busy_ms(const struct slot_state *slot);
