/* The coordinator's pure step: from a turn's facts to its decisions. The caller commits the
 * decisions first, and tells the workers second; if the commit fails it rebuilds the fleet. */
#pragma once

#include "common/base/arena.h"
#include "coordinator/evidence/inquiry.h"
#include "coordinator/evidence/result.h"
#include "coordinator/ranking/pairing.h"
#include "coordinator/schedule/placement_state.h"

/* An attempt, live or ended, for which a result has come. */
struct answered_attempt {
    int64_t id;
    struct job *job;
    struct witness witness;
    struct nonce nonce;
    struct text_list records; /* The digests of those that were not left out. */
    struct digest result;     /* Of the result that it has, or empty. */
    bool refused;
};

struct submission {
    struct fleet_worker *worker;
    int64_t attempt;
    const char *bytes;
    size_t size;
    const char *refusal;           /* Set when it cannot be taken, whatever it holds. */
    const struct result *unsealed; /* Or NULL. */
    int64_t signed_attempt;        /* Of a stray, which the database has given another; else 0. */
};

/* A result for an attempt that a restored database had forgotten. It is kept until there is a job
 * for it, and is then given an attempt of that job which has ended without a result. */
struct stray {
    struct submission submission;
    struct device_state *device;
};

/* A campaign that a record's reruns had made stop. */
struct closure {
    int64_t campaign;
    enum level target;
    const char *outcome;
    struct digest problem_key; /* These two are of its last job for the record. */
    int64_t package;
    bool paired;
};

/* A record of which reruns may have stopped or begun to count. */
struct review {
    struct record_state *record;
    int64_t act;       /* The operator's that caused it, or 0. */
    const char *cause; /* Set if trust or a doubt did; the record's campaigns then go on. */
    LIST(struct closure) closures;
};

/* A record that another device has measured, and that this one has not been asked to. */
struct probe {
    int64_t job; /* That measured it. */
    struct digest record;
    struct digest device;
    struct need need;
};

/* A question that one turn leaves to the next, which reads the records that bear on it. */
struct inquiry {
    enum doubt_kind kind;
    struct digest key; /* The device, or the problem_key(). */
    int64_t worker;
    int64_t campaign; /* That is not done before it is answered. */
    bool stranded;    /* The device's reruns wait, and no other device is there to repeat them. */
    bool of_pairing;  /* It has no kind, and its key is a record of a paired group. */

    /* As it is read. */
    bool probing;                  /* The campaign has probes for it already. */
    const struct pairing *pairing; /* NULL while its round is under way. */
    struct inquiry_records records;
    LIST(struct probe) probes; /* For one that is stranded; the cheapest first. */
};

enum decision_kind {
    DECISION_LEASE,
    DECISION_END_ATTEMPT,
    DECISION_MOVE_JOB,
    DECISION_ACCEPT_RESULT,
    DECISION_ACCEPT_AGAIN,
    DECISION_REFUSE_RESULT,
    DECISION_KEEP_STRAY,
    DECISION_STORE_RERUN,
    DECISION_SET_STANDING,
    DECISION_CLOSE_RECORD,
    DECISION_REVISE_OUTCOME,
    DECISION_FOLLOW_UP,
    DECISION_CHECK_DEVICE,
    DECISION_SET_DEVICE,
    DECISION_NOTE_COMPARISON,
    DECISION_INQUIRE,
    DECISION_RAISE_DOUBT,
    DECISION_ASK_REVIEW,
    DECISION_RANK_GROUP,
};

struct decision {
    enum decision_kind kind;
    struct fleet_worker *worker;
    int64_t attempt;
    const struct job *job;
    const struct record_state *record;
    const char *text; /* An attempt's detail, a refusal's reason, or a record's outcome. */
    union {
        struct {
            const struct order *order;
            json_t *encoded;
            struct witness witness;
            int64_t allowed_ms;
        } lease;
        struct {
            enum ending ending;
            int64_t started_ms; /* From when it is charged, if the database does not know; or 0. */
            int64_t charge_ms;  /* In place of what its stored times would say; or 0. */
        };
        struct {
            int64_t job;
            enum job_state from;
            enum job_state to;
            int faults;
            int64_t delay_ms;
            struct digest avoid_device;
        } move;
        bool only_rose; /* The record to review: from verified, as most spot checks make it. */
        struct digest result;
        const struct result *stray;
        int64_t campaign; /* Whose outcome is revised. With none as the text, it goes on. */
        struct {
            const struct signed_rerun *signed_rerun;
            const struct judgement *judgement;
            const double *cases_ns; /* Zeroes where the judgement has no estimate. */
            bool other_software;
        } rerun;
        struct {
            struct standing before;
            struct standing after;
            int64_t act; /* The cause, unless that is the attempt, the text or an import. */
        } standing;
        struct {
            struct order_records records; /* They borrow their cases. */
            struct lane_route route;
            struct digest avoid_device;
        } follow_up;
        struct {
            int64_t campaign;
            int64_t job; /* Whose package, profile and need the new one has. */
            struct lane_route route;
            json_t *records; /* Their digests. */
        } check;
        struct {
            const struct device_state *state;    /* As the turn leaves it. */
            const struct inquiry_answer *answer; /* With its bias, or NULL. */
            const struct inquiry_answer *proof;  /* On which its new trust rests, or NULL. */
            bool proven_now;
        } device;
        struct {
            struct digest device;
            int64_t worker;
        } comparison;
        struct inquiry inquiry;
        struct {
            struct doubt doubt;
            const struct inquiry_answer *answer;
        } doubt;
        struct {
            const struct pairing *pairing;
            const struct ranking *ranking;
            struct next_round next; /* If the pairing is due. */
        } ranked;
    };
};

/* Empty when zeroed. The arena owns all that the lists point to. */
struct turn {
    struct arena arena;
    int64_t now_ms;
    struct nonce seed; /* Secret randomness, from which the attempts' nonces are drawn. */
    struct placement_state *placing; /* Borrowed: they last as long as the fleet. */
    struct fleet *fleet;             /* Set by the step. */
    LIST(int64_t) started; /* The attempts whose progress says that a trial has started. */
    LIST(int64_t) stopped; /* The campaigns that are paused, or have spent their budgets. */
    LIST(struct submission) submissions;
    LIST(struct stray) strays; /* Which the next turn is to settle. */
    LIST(struct answered_attempt) attempts;
    LIST(struct review) reviews;
    LIST(struct inquiry) inquiries;
    LIST(struct lane *) lanes; /* By priority, and then in the order that breaks a tie. */
    LIST(struct job *) jobs;   /* Oldest first. */
    LIST(struct decision) decisions;
    struct idle_counts idle;  /* To be stored with them. */
    int64_t newest_job;       /* Of all, before the turn made any. */
    bool needs_past_duration; /* Each job is to be read with its `past`. */
};

/* How many of the lane's jobs the coming step could lease. */
size_t turn_demand(const struct turn *turn, const struct fleet *fleet, const struct lane *lane);

void turn_decide(struct turn *turn, struct fleet *fleet);

/* After the commit: makes submissions of the strays that the last turn has read. */
void turn_take_strays(struct turn *turn, const struct turn *last);
void turn_free(struct turn *turn);

/* For the step's own parts. */

struct decision *turn_add(struct turn *turn, struct decision decision);
bool turn_move_job(struct turn *turn, struct job *job, enum job_event event);
void turn_end_attempt(struct turn *turn, struct fleet_worker *worker, struct lease *lease,
                      enum ending ending, const char *detail);

/* Takes each open record out of the job: closed, or moved to a follow-up. With `keep`, one that
 * this job can rerun as it stands stays. */
void turn_route_records(struct turn *turn, struct job *job, bool keep,
                        const struct digest *avoid_device);

/* Derives the record's standing, and stores it if it has changed, which it returns. The cause is
 * the attempt, or with 0 the review. */
bool turn_derive_standing(struct turn *turn, struct record_state *record, int64_t attempt,
                          const struct review *review);

void review_record(struct turn *turn, const struct review *review);
void settle_submission(struct turn *turn, const struct submission *submission);
void retry_ended_attempts(struct turn *turn, struct fleet *fleet);

/* Ends an attempt that is held ahead, at no fault. Its job is ready again at once. */
void retry_take_back(struct turn *turn, struct fleet_worker *worker, int64_t attempt,
                     const char *why);
void place_jobs(struct turn *turn, struct fleet *fleet);
