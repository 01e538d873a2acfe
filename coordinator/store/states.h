/* The states that the database's views show, with their names. A last one that ends in _NONE is
 * null there. */
#pragma once

/* The table has only the first three. */
enum campaign_status {
    CAMPAIGN_RUNNING,
    CAMPAIGN_PAUSED,
    CAMPAIGN_CANCELLED,
    CAMPAIGN_DONE,
    CAMPAIGN_OUT_OF_BUDGET
};

/* Why a campaign is through with a record. */
enum record_outcome {
    RECORD_TARGET,
    RECORD_VETOED,
    RECORD_REFUTED,
    RECORD_FAILED,
    RECORD_EXHAUSTED,
    RECORD_ABANDONED,
    RECORD_BLOCKED,
    RECORD_REOPENED,
    RECORD_WITHDRAWN,
    RECORD_CONTRADICTED,
    RECORD_REMOVED,
    RECORD_DOUBTED,
    RECORD_UNPROVEN,
    RECORD_OTHER_SOFTWARE,
    RECORD_SANDBOX_REFUSAL,
    RECORD_CANCELLED,
    RECORD_OUTCOME_NONE
};

enum job_status {
    JOB_IS_QUEUED,
    JOB_IS_LEASED,
    JOB_IS_DONE,
    JOB_IS_ABANDONED,
    JOB_IS_CANCELLED,
    JOB_STATUS_NONE
};

enum attempt_status {
    ATTEMPT_IS_HELD,
    ATTEMPT_IS_RUNNING,
    ATTEMPT_IS_ENDED
};

enum worker_status {
    WORKER_APPROVED,
    WORKER_DRAINING,
    WORKER_RETIRED,
    WORKER_REVOKED
};

enum slot_condition {
    SLOT_IS_IDLE,
    SLOT_IS_BUSY,
    SLOT_IS_OFFLINE,
    SLOT_IS_UNAPPROVED,
    SLOT_IS_STOPPING,
    SLOT_IS_QUARANTINED,
    SLOT_IS_DOUBTED,
    SLOT_IS_DRAINING
};

/* Why a rerun no longer counts. */
enum lapse {
    LAPSE_IS_VOIDED,
    LAPSE_IS_REVOKED,
    LAPSE_IS_CONTRADICTED,
    LAPSE_IS_WRONG_PROFILE,
    LAPSE_IS_REMOVED,
    LAPSE_IS_UNSANDBOXED,
    LAPSE_NONE
};

extern const char *const campaign_status_names[];
extern const char *const record_outcome_names[];
extern const char *const job_status_names[];
extern const char *const attempt_status_names[];
extern const char *const worker_status_names[];
extern const char *const slot_condition_names[];
extern const char *const lapse_names[];
