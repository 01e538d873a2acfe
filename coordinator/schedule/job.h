/* Jobs as the scheduler sees them, and their state machine. */
#pragma once

#include "coordinator/evidence/next_step.h"

enum {
    JOB_FAULTS_MAX = 3
};

enum job_state {
    JOB_QUEUED,
    JOB_LEASED,
    JOB_DONE,
    JOB_ABANDONED
};

enum job_event {
    EVENT_LEASED,
    EVENT_NOTHING_LEFT,
    EVENT_RESULT_STORED,
    EVENT_ATTEMPT_ENDED,
    EVENT_OUT_OF_RETRIES,
};

extern const char *const job_state_names[];

/* What a lane's jobs are for. The last two check a device, and no record waits for them. The last
 * three rerun a record whatever its campaign still expects. */
enum purpose {
    PURPOSE_WORK,
    PURPOSE_REPEAT, /* Of what an earlier rerun found. */
    PURPOSE_PAIRED, /* The rounds of paired groups. */
    PURPOSE_SPOT_CHECK,
    PURPOSE_PROBE, /* One device reruns what others have measured. */
};

/* What sets a lane apart from others with its campaign, profile and need. */
struct lane_route {
    enum purpose purpose;
    struct witness unlike;     /* From which a slot must be independent, or nobody. */
    struct digest device;      /* Of a probe or of rounds. Empty for any. */
    struct digest environment; /* The key of the one that `sync` tries anew. Empty for any. */
};

/* A campaign's jobs that fit the same slots. */
struct lane {
    int64_t id;
    int64_t campaign;
    enum level target;
    bool open; /* It has queued jobs, and its campaign may spend. */
    struct profile profile;
    struct need need;
    struct lane_route route;
    bool has_unread_jobs; /* The next turn, which comes at once, will see them. */
    bool paired;          /* These four are the campaign's. */
    int priority;
    int64_t budget_ms; /* 0 for none. */
    int64_t spent_ms;
    int64_t first_job; /* Of those queued. */

    /* Counted by the step. */
    size_t follow_ups;  /* Made of its jobs in this turn, and so unread too. */
    size_t passed_over; /* Jobs that wait for another worker, and must not hide those behind. */
};

/* How many of a lane's first jobs a turn asks for. None is queued below the floor. */
struct head {
    int64_t lane;
    size_t jobs;
    int64_t floor;
};

struct heads {
    struct head *items;
    size_t count;

    /* Other lanes have queued jobs only above this one, or among those. With 0, any lane may. */
    int64_t newest_job;
    LIST(int64_t) requeued;
    bool anew; /* An operator may have opened lanes. */
};

/* One for each record of a turn, shared by the jobs that hold it. */
struct record_state {
    struct digest digest;
    double claimed_ns;
    bool withdrawn;
    struct history history;
    struct standing stored; /* Only its level and flag are known. */
    bool leased_now;
};

struct job_record {
    struct order_record order;
    struct record_state *state;
    bool open;          /* The campaign still expects this job to deal with it. */
    bool contradicted;  /* A source digest that came after the vouch shows it to be other code. */
    bool wrong_profile; /* The job's has proved wrong for it since it was leased. */
    double published_error; /* As in struct verdict_request; read only once there is a result. */

    /* Set by the step. */
    const struct next *next; /* Where its rerun may run; NULL for anywhere. */
    bool chosen;             /* For the attempt that is being made. */
};

/* The workers on which a job's attempts ended in a fault; 0 for none. */
struct culprits {
    int64_t workers[JOB_FAULTS_MAX];
};

/* How long a job has taken before; 0 where that is not known. It is read only while a worker that
 * leaves at a known time is present. */
struct past_duration {
    int64_t rerun_ms; /* The attempts that last reran its records, if each has had one. */
    int64_t cut_ms;   /* The longest of its own attempts that was handed back or lost. */
};

struct job {
    int64_t id;
    struct lane *lane;
    int64_t package;
    struct digest problem;
    struct digest solution;
    bool removed; /* Its package is. */
    enum job_state state;
    int faults;
    struct culprits culprits;
    bool at_head; /* It is among the next of its lane, and none of its records is running. */
    struct digest avoid_device;
    LIST(struct job_record) records;
    struct past_duration past_duration;
    struct digest problem_key; /* Set by the step. */
};

/* What cannot change while an attempt lives. Its lease keeps it, so that it is not read again. */
struct leased_job {
    struct job job; /* Without its lane, and its records without their states. */
    int64_t lane;
    struct nonce nonce;
    struct digest host;
};

/* The records that are `chosen` are the attempt's. */
struct leased_job *leased_job_new(const struct job *job, const struct nonce *nonce,
                                  const struct digest *host);
void leased_job_destroy(struct leased_job *leased); /* Accepts NULL. */

void job_free_records(struct job *job);

/* False when the event does not apply in that state. */
bool job_next_state(enum job_state from, enum job_event event, enum job_state *to);

/* An order for the job's package and profile, without records yet. The caller frees it. */
struct order job_order(const struct job *job);

size_t job_count_cases(const struct job *job); /* Of its open records, each once. */

/* A budget of 0 is none. SQL has a function of this name too. */
bool budget_is_spent(int64_t budget_ms, int64_t spent_ms);

bool culprits_have(const struct culprits *culprits, int64_t worker);

bool lane_route_equal(const struct lane_route *a, const struct lane_route *b);
bool lane_route_checks_a_device(const struct lane_route *route);
bool lane_route_opens_rounds(
    const struct lane_route *route); /* Its jobs choose a group's device. */

/* As a lane's column `unlike`: {} for plain work. */
json_t *lane_route_encode(const struct lane_route *route);
MUST_CHECK int lane_route_decode(json_t *value, struct lane_route *route, struct error *err);
