/* A slot's fitness. A quarantined one takes no job, also after a restart, until it passes a
 * calibration or an operator resumes it. An idle GPU is calibrated now and then, so that what it
 * advertises stays true. */
#pragma once

#include "worker/health/health_check.h"
#include "worker/uplink/uplink.h"

enum {
    QUARANTINE_UNCLEAN_JOBS_MAX = 3 /* So many in a row bring a quarantine. */
};

/* All that it points to must outlive the quarantine. */
struct quarantine_spec {
    struct inventory *inventory;
    struct uplink *uplink;
    const char *baseline_folder;
    const cpu_set_t *cores;
    int slot;
};

/* Closed when zeroed. */
struct quarantine {
    struct quarantine_spec spec;
    char *path;                 /* Of the file in which it outlasts a restart. */
    char *reason;               /* NULL while the slot is in service. */
    bool hung;                  /* For a process that is still there. */
    int64_t resumes;            /* The operator's, as last heard; or -1. */
    struct health_check *check; /* While it runs, the slot is not free. */
    int64_t due_ms;
    int64_t retry_ms; /* After a failed calibration. */
    int64_t rest_ms;  /* After trouble that a calibration may not show. */
    int unclean_jobs;
    struct health last; /* Of the last job's health check, if that passed. */
    int64_t last_ms;
};

void quarantine_open(struct quarantine *quarantine, const char *worker_folder,
                     const struct quarantine_spec *spec);
void quarantine_close(struct quarantine *quarantine);

/* Starts a health check only when the slot is `idle`. */
void quarantine_advance(struct quarantine *quarantine, bool idle, struct loop *loop);

/* Takes what a job's finished health check found. The slot's description may change. */
void quarantine_after_check(struct quarantine *quarantine, const struct health_check *check);

/* And then what its trials found; each text is empty if there was none. Only a job in which a
 * record was `timed` says anything about disturbances. */
void quarantine_after_trials(struct quarantine *quarantine, const char *hardware_fault, bool timed,
                             const char *disturbance);

/* The readings of a health check that passed a moment ago, or NULL. */
const struct health *quarantine_recent_check(const struct quarantine *quarantine);

void quarantine_on_hung(struct quarantine *quarantine);      /* A trial does not die. */
void quarantine_on_hung_gone(struct quarantine *quarantine); /* Now it has. */
void quarantine_on_resumes(struct quarantine *quarantine, int64_t resumes);
