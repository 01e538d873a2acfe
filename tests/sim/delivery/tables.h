/* The model database's committed state. It has no constraints: it stores whatever it is told, and
 * checks.c judges that. Ids count from 1, and a set of records has a bit for each. */
#pragma once

#include "tests/sim/delivery/world.h"

enum {
    LANES_MAX = 64,
    JOBS_MAX = 128,
    ATTEMPTS_MAX = 256,
    RERUNS_MAX = 256,
    DOUBTS_MAX = 16,
    INQUIRIES_MAX = 64,
};

#define EACH_RECORD(record, set)                          \
    for (int(record) = 0; (record) < RECORDS; (record)++) \
        if ((set) >> (record)&1)

enum campaign_state {
    CAMPAIGN_RUNNING,
    CAMPAIGN_PAUSED,
    CAMPAIGN_CANCELLED
};

struct campaign_row {
    enum campaign_state state;
    enum level target;
    int priority;
    int64_t budget_ms;
    int64_t spent_ms;
    unsigned records;
    int jobs[RECORDS];             /* The newest for each record. */
    const char *outcomes[RECORDS]; /* NULL until it is through with the record. */
    int retried_after[RECORDS];
};

struct lane_row {
    int campaign;
    int product;
    const struct witness *unlike; /* Or NULL. */
    enum purpose purpose;
    const struct witness *probed; /* Or NULL. */
};

struct job_row {
    int lane;
    int package;
    unsigned records;
    enum job_state state;
    int faults;
    int64_t not_before_ms;
    const struct witness *avoid; /* Or NULL. */
};

struct attempt_row {
    int job;
    int worker; /* Its index. */
    int slot;
    unsigned records;
    struct nonce nonce;
    enum ending ending;
    bool refused;
    struct digest result;
    int64_t ended_ms;
    int64_t allowed_ms;
    int64_t started_ms; /* Or 0. */
};

struct rerun_row {
    int attempt;
    int record;
    enum verdict verdict;
    double measured_ns;
    bool voided;
};

struct device_row {
    int first_attempt;
    bool stored;
    bool measured;
    enum trust trust;
    unsigned compared; /* Records. */
};

struct inquiry_row {
    enum doubt_kind kind;
    struct digest key;
    int worker; /* Its id. */
    int campaign;
    bool stranded;
};

/* How many reviews there have been, of each record and of each worker's records. */
struct reviews {
    int records[RECORDS];
    int workers[WORKERS_MAX];
    int causes[RECORDS]; /* Of a record's, those that let its campaigns go on. */
    int inquiries;
};

struct tables {
    int readers;
    int campaign_count;
    int lane_count;
    int job_count;
    int attempt_count;
    int rerun_count;
    int doubt_count;
    unsigned withdrawn; /* These two are sets of records. */
    unsigned contradicted;
    struct device_row devices[WORKERS_MAX][WORKER_SLOTS_MAX];
    struct doubt doubts[DOUBTS_MAX + 1];
    struct inquiry_row inquiries[INQUIRIES_MAX]; /* A ring, in which the reviews' counts point. */
    bool revoked[WORKERS_MAX];
    struct label sessions[WORKERS_MAX];
    struct standing standings[RECORDS];
    struct reviews asked;
    struct reviews finished;
    struct campaign_row campaigns[CAMPAIGNS_MAX + 1];
    struct lane_row lanes[LANES_MAX + 1];
    struct job_row jobs[JOBS_MAX + 1];
    struct attempt_row attempts[ATTEMPTS_MAX + 1];
    struct rerun_row reruns[RERUNS_MAX + 1];
};

void tables_create(void);
void tables_drop(void);
const struct tables *tables_now(void);
struct tables *tables_edit(void); /* Snapshots keep what they had. */
bool tables_were_edited(void);    /* Since the last call. */
struct tables *tables_snapshot(void);
void tables_release(struct tables *snapshot); /* Accepts NULL. */

/* The next id; a full table fails the seed. */
int tables_add(int *count, int most);
void tables_add_job(struct tables *tables, struct lane_row lane, struct job_row job);

const struct campaign_row *tables_campaign_of(const struct tables *tables, int job);
const struct witness *tables_witness(const struct tables *tables, int attempt);
bool tables_rerun_is_valid(const struct tables *tables, const struct rerun_row *rerun);
struct evidence tables_evidence(const struct tables *tables, int rerun); /* Not marked. */
struct digest tables_problem(int package);
struct digest tables_problem_key(const struct tables *tables, int job);
unsigned tables_open_records(const struct tables *tables, int job);

/* Asks for reviews that let campaigns go on: of a record, and of all that a doubt bears on. */
void tables_review(struct tables *tables, int record);
void tables_review_covered(struct tables *tables, struct doubt doubt);

unsigned tables_running_records(const struct tables *tables);
unsigned tables_records_to_review(const struct tables *tables);
bool campaign_may_spend(const struct campaign_row *campaign);
bool ending_is_fault(enum ending ending);
