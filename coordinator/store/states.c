#include "coordinator/store/states.h"

#include <stddef.h>

const char *const campaign_status_names[] = {"running", "paused",        "cancelled",
                                             "done",    "out_of_budget", NULL};
const char *const record_outcome_names[] = {
    "target",   "vetoed",         "refuted",         "failed",       "exhausted", "abandoned",
    "blocked",  "reopened",       "withdrawn",       "contradicted", "removed",   "doubted",
    "unproven", "other_software", "sandbox_refusal", "cancelled",    NULL};
const char *const job_status_names[] = {"queued", "leased", "done", "abandoned", "cancelled", NULL};
const char *const attempt_status_names[] = {"held", "running", "ended", NULL};
const char *const worker_status_names[] = {"approved", "draining", "retired", "revoked", NULL};
const char *const slot_condition_names[] = {"idle",       "busy",     "offline",
                                            "unapproved", "stopping", "quarantined",
                                            "doubted",    "draining", NULL};
const char *const lapse_names[] = {
    "voided", "revoked", "contradicted", "wrong_profile", "removed", "unsandboxed", NULL};
