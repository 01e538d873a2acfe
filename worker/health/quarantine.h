/* A slot's fitness. A quarantined one takes no job, also after a restart, until it passes a
 * calibration or an operator resumes it. An idle GPU is calibrated now and then, so that what it
 * advertises stays true. */
#pragma once

#include "worker/health/health_check.h"
#include "worker/uplink/uplink.h"

enum {
    WARD_UNCLEAN_JOBS_MAX = 3 /* So many in a row bring a quarantine. */
};

/* All that it points to must outlive the ward. */
struct ward_spec {
    struct inventory *inventory;
    struct uplink *uplink;
    const char *history_folder;
    const cpu_set_t *cores;
    int slot;
};

/* Closed when zeroed. */
struct ward {
    struct ward_spec spec;
    char *path;              /* Of the file that holds its quarantine. */
    char *quarantine;        /* The reason, or NULL. */
    bool hung;               /* For a process that is still there. */
    int64_t resumes;         /* The operator's, as last heard; or -1. */
    struct checkup *checkup; /* While it runs, the slot is not free. */
    int64_t due_ms;
    int64_t retry_ms; /* After a failed calibration. */
    int64_t rest_ms;  /* After trouble that a calibration may not show. */
    int unclean_jobs;
    struct health last; /* Of the last job's checkup, if that passed. */
    int64_t last_ms;
};

void ward_open(struct ward *ward, const char *worker_folder, const struct ward_spec *spec);
void ward_close(struct ward *ward);

/* Starts a checkup only when the slot is `idle`. */
void ward_advance(struct ward *ward, bool idle, struct loop *loop);

/* Takes what a job's finished checkup found. The slot's description may change. */
void ward_after_checkup(struct ward *ward, const struct checkup *checkup);

/* And then what its trials found; each text is empty if there was none. Only a job in which a
 * record was `timed` says anything about disturbances. */
void ward_after_trials(struct ward *ward, const char *hardware_fault, bool timed,
                       const char *disturbance);

/* The health of a checkup that passed a moment ago, or NULL. */
const struct health *ward_recent_checkup(const struct ward *ward);

void ward_on_hung(struct ward *ward);      /* A trial does not die. */
void ward_on_hung_gone(struct ward *ward); /* Now it has. */
void ward_on_resumes(struct ward *ward, int64_t resumes);
