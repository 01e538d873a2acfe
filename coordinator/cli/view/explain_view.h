/* What `reprise explain` has found, and how it is printed to the width of the terminal. */
#pragma once

#include "coordinator/campaign/listed_trust.h"
#include "coordinator/campaign/plan.h"
#include "coordinator/store/stored_rerun.h"

struct vouch {
    const char *statement, *vouched_by, *vouched_at, *solution_digest;
};

/* A campaign that has the record. */
struct record_campaign {
    const char *name, *held_up;
    enum level target;
    int64_t job_id;
    enum job_status job_state;
    enum record_outcome outcome;
    json_t *need, *unlike; /* Of its job's lane. */
};

struct blockage {
    const char *reason, *cause, *remedy;
};

struct explained_rerun {
    const struct stored_rerun *stored;
    enum weight weight;
    json_t *differences;    /* As differences.h has them. */
    const char *unreadable; /* Why its envelope is, or else it gives the rest. */
    const char *message;
    bool refused;
    json_t *sandbox;
    struct text_list gaps; /* The sandbox's. */
};

struct explanation {
    const struct plan *plan;
    bool any_libraries; /* The question is what a new campaign with that option would need. */
    const char *need, *waiting; /* Only when it is runnable. */
    LIST(struct blockage) blocked;
    LIST(struct vouch) vouches;
    LIST(struct explained_rerun) reruns;
    LIST(struct record_campaign) campaigns;
    struct listed_devices devices; /* Of its reruns. */
    struct listed_doubts doubts;
    const char *next; /* What would raise the level. */
    const char *how;  /* NULL if no rerun can. */
};

void explain_view_print(const struct explanation *found);
