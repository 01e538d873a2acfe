/* Campaigns at one moment, with what they wait for. store/fields.h says what stands for null. */
#pragma once

#include "coordinator/campaign/forecast.h"
#include "coordinator/campaign/listed_trust.h"
#include "coordinator/campaign/time_parts.h"
#include "coordinator/store/states.h"

/* Its row of the view `campaigns`, and what follows from it. */
struct campaign {
    const char *name, *created_by, *created_at;
    enum level target;
    enum campaign_status state;
    int64_t priority, records, at_target, disputed, blocked, pending, reopened;
    int64_t jobs_queued, jobs_leased, jobs_done, jobs_abandoned, jobs_cancelled;
    double spent_seconds, budget_seconds;
    json_t *groups; /* Of a paired one: how many are `in_rounds`, and how many have each order. */
    json_t *lanes;  /* Maps each lane's id to the number of its queued jobs. */

    struct forecast estimate;
    bool cannot_store;
    bool ruled_out;    /* Nothing runs, and no approved worker could take any of its jobs. */
    const char *as_of; /* Only a report reads these two. */
    bool uses_host;
};

struct campaigns {
    struct campaign *items;
    size_t count;
};

/* A record in a campaign, with its last rerun there. */
struct campaign_record {
    const char *run_digest, *name;
    enum level level_before, evidence_level;
    bool disputed;
    enum record_outcome outcome;
    struct strings blocked_by;
    enum verdict verdict;
    double claimed_ns, measured_ns;
    int64_t reruns, job_id;
};

/* With its newest progress. */
struct live_attempt {
    int64_t id, job_id, slot, trial, case_index;
    const char *worker, *phase;
    enum attempt_status state;
    double latency_ns;
};

/* Jobs that no slot fits now. */
struct campaign_wait {
    const char *need, *reason;
    int64_t jobs;
};

struct abandoned_job {
    int64_t job_id;
    const char *worker, *outcome, *detail; /* Of its last attempt. */
};

struct leadership {
    bool leading;
    const char *storing_failure; /* Or NULL. */
    int64_t results_kept;        /* Strays that do not count yet. */
};

struct snapshot {
    struct campaign campaign;
    LIST(struct campaign_wait) waiting;
    LIST(struct live_attempt) attempts;
    int64_t jobs_skipped; /* Those of jobs_done that ended without a result. */
    struct leadership leadership;
    const char *waits_for; /* Why it makes no progress; NULL while it does or once it has ended. */

    /* Only after snapshot_read_results(). */
    LIST(struct abandoned_job) abandoned;
    LIST(struct campaign_record) results;
    struct listed_doubts doubts;
    struct time_parts time;
};

extern const struct field campaign_fields[], campaign_record_fields[], live_attempt_fields[],
    abandoned_job_fields[];

/* The arena owns what these read. The first returns 1, or 0 when there is no such campaign. */
MUST_CHECK int snapshot_read(struct store *store, const char *name, struct arena *arena,
                             struct snapshot *snapshot, struct error *err);
MUST_CHECK int snapshot_read_results(struct store *store, int records_max /* 0 for all */,
                                     struct arena *arena, struct snapshot *snapshot,
                                     struct error *err);
MUST_CHECK int snapshot_read_all(struct store *store, struct arena *arena,
                                 struct campaigns *campaigns, struct leadership *leadership,
                                 struct error *err);

char *snapshot_describe_wait(const struct campaign_wait *wait); /* The caller frees it. */
