/* The leader's memory: workers, their slots and their leases. It is rebuilt from the database and
 * the workers' hellos whenever a coordinator starts to lead. */
#pragma once

#include <uthash.h>

#include "common/rerun/envelope.h"
#include "coordinator/schedule/devices.h"
#include "coordinator/schedule/job.h"

/* How an attempt ends. */
enum ending {
    ENDING_NONE,
    ENDING_RESULT,
    ENDING_LOST,
    ENDING_OVERDUE,
    ENDING_FAULT,
    ENDING_REFUSED,
    ENDING_RELEASED,
    ENDING_SUPERSEDED,
    ENDING_CANCELLED,
};

enum {
    ENDING_COUNT = ENDING_CANCELLED + 1,

    /* What a leader that has been away allows: for a worker to find it among its addresses, and
     * for a result that has waited in a spool to arrive. */
    FLEET_FINDING_MS = 15000,
    FLEET_DELIVERY_MS = 300000,
};

extern const char *const ending_names[];

struct lease {
    int64_t attempt;
    int64_t job;
    int faults; /* The job's, before this attempt. */
    int slot;
    struct digest device;
    struct digest problem;
    struct digest solution;
    int64_t expires_ms;
    int64_t deadline_ms;
    int64_t allowed_ms; /* From its turn in its slot to its deadline. */
    int64_t built_ms;   /* When its worker said that it is built, or 0. */
    json_t *offer;      /* The order, kept until a heartbeat lists the attempt. */
    enum ending ending; /* Marked by an event, and carried out by the next step. */
    bool
        unwatched; /* For a while no leader listened, so its stored times do not tell its length. */
    char *detail;
    int64_t started_ms;  /* When its first trial was heard of, or 0. */
    int64_t sequence;    /* Of the last progress that this leader heard. */
    int64_t reported_ms; /* For how long it had the device, if its result says; or 0. */

    /* Both are NULL if a former leader gave it. */
    struct leased_job *facts;
    struct attempt_placement *placement; /* Borrowed. */
};

struct slot {
    struct slot_info info;
    struct digest device;
    struct device_state *state;
    char *reason;       /* Why, if its worker has said. */
    int64_t counted_ms; /* Up to when its idle time is counted; 0 until the first turn. */
    int ahead;          /* How many jobs it asks to hold beside the one whose turn it is. */
    bool paused;
};

struct fleet_worker {
    int64_t id;
    char *name;
    char *link_key;
    struct public_key signing_key;
    struct strings device_names; /* Those it is approved for. */
    bool admitted;               /* It may connect. */
    bool revoked;
    bool takes_jobs;
    bool may_lack_sandbox; /* An operator has approved that. */
    bool doubted;
    bool has_lifetime;     /* It is a pilot or a rental. */
    bool excused;          /* It has never joined, or has left as a pilot or a rental does. */
    const char *dismissal; /* Why its link is cut, until it has been told. */
    int64_t resumes;
    int64_t owner; /* Or 0. */

    char *session;      /* NULL while it is not present. */
    char *last_session; /* Also while it is away, and from one leader to the next; or NULL. */
    bool awaited;       /* It was present under the last leader, and has not joined this one. */
    int64_t heard_ms;
    struct digest host;
    struct digest boot; /* Empty if it tells none. */
    json_t *slots_document;
    LIST(struct slot) slots;
    LIST(struct lease) leases;
    int64_t leaves_ms; /* When it will hand back what it has not finished, or 0. */
    bool stopping;     /* That is why its slots are paused. */
    UT_hash_handle hh;
};

/* Its key may connect, but only to ask for an enrolment. */
struct fleet_invitation {
    int64_t id;
    char *link_key;
    int64_t counted_until_ms; /* For the limit on its requests. */
    int64_t requests;
    UT_hash_handle hh;
};

struct fleet {
    struct nonce salt;
    struct digest secret; /* For order_nonce.h. It follows from the coordinators' key. */
    int64_t lease_ms;
    int64_t last_attempt;
    bool presence_changed;
    bool asks_for_more; /* A slot does, for jobs ahead, since the last turn began. */
    LIST(struct fleet_worker *) workers;
    struct fleet_worker *by_key;
    struct fleet_invitation *invitations; /* By key. */
    size_t leaving;                       /* The workers that have a leaves_ms. */
    json_t *slot_parts;                   /* By digest. */
    struct device_state *devices;
    int64_t last_device; /* The highest id among the rows that have been read. */
    struct doubts doubts;
    int64_t found_ms; /* By then, each worker that is up has found this leader. */
};

void fleet_clear(struct fleet *fleet);

/* Finds the worker, or adds one that is not admitted yet. One whose key has changed is dismissed,
 * and known by the new key from then on. */
struct fleet_worker *fleet_enrol(struct fleet *fleet, int64_t id, const char *name,
                                 const char *link_key);
struct fleet_worker *fleet_find(const struct fleet *fleet, const char *link_key);

void fleet_add_invitation(struct fleet *fleet, int64_t id,
                          const char *link_key); /* If it is new. */
struct fleet_invitation *fleet_find_invitation(const struct fleet *fleet, const char *link_key);

/* Makes the worker present with these slots, whose members it may replace with equal ones. On
 * failure the worker is as it was. */
MUST_CHECK int fleet_join(struct fleet *fleet, struct fleet_worker *worker, const char *session,
                          const char *host, json_t *slots, struct error *err);
void fleet_leave(struct fleet *fleet, struct fleet_worker *worker);

/* Makes it leave, and gives its jobs back. `why` must last. */
void fleet_dismiss(struct fleet *fleet, struct fleet_worker *worker, const char *why);

/* Marks what has run out by now: leases, deadlines, and the presence of silent workers. */
void fleet_expire(struct fleet *fleet, int64_t now_ms);

/* No lease is to run out over a time in which nobody listened. */
void fleet_excuse_absence(struct fleet *fleet, int64_t now_ms);

/* What a present worker says of its end. `leaves_ms` is 0 for none. */
void fleet_note_end(struct fleet *fleet, struct fleet_worker *worker, int64_t leaves_ms,
                    bool stopping);

/* `reason` may be NULL. */
void fleet_pause_slot(struct fleet *fleet, struct slot *slot, bool paused, const char *reason);

/* Within the limits, and only for a slot whose hello says that it takes a job ahead. */
void fleet_set_ahead(struct slot *slot, int64_t asked);

struct witness fleet_witness(const struct fleet_worker *worker, const struct slot *slot);

/* Whether what a slot of this worker measures can count, as far as its sandbox goes. */
bool fleet_accepts_sandbox(const struct fleet_worker *worker, const struct slot_info *slot);
bool fleet_slot_is_approved(const struct fleet_worker *worker, const struct slot *slot);

bool fleet_slot_is_in_service(const struct fleet_worker *worker, const struct slot *slot);

/* Whether the slot could take a job of this lane, busy or not. */
bool fleet_slot_suits(const struct fleet_worker *worker, const struct slot *slot,
                      const struct lane *lane);
bool fleet_suits(const struct fleet *fleet, const struct lane *lane); /* Any of its slots. */

/* Whether there is such a slot. While workers may still be looking for this leader, one that is
 * approved for the device is taken to have it. */
bool fleet_has_slot(const struct fleet *fleet, const struct need *need, const struct next *next,
                    int64_t now_ms);

/* Whether the slot may rerun a record whose next step this is. */
bool fleet_slot_may_rerun(const struct fleet_worker *worker, const struct slot *slot,
                          const struct need *need, const struct next *next);

/* After a change of fleet->doubts: marks the devices and workers that are in doubt. */
void fleet_apply_doubts(struct fleet *fleet);

/* Marks each rerun by the trust in its device, and by the doubts. */
void fleet_mark_history(const struct fleet *fleet, struct history *history);

bool fleet_slot_is_leased(const struct fleet_worker *worker, const struct slot *slot);
bool fleet_has_endings(const struct fleet *fleet);

struct lease *lease_find(const struct fleet_worker *worker, int64_t attempt);
struct lease *lease_first(const struct fleet_worker *worker, int slot); /* Its oldest, or NULL. */
void lease_renew(struct lease *lease, int64_t until_ms);
void lease_mark(struct lease *lease, enum ending ending, const char *detail); /* The first wins. */
void lease_remove(struct fleet_worker *worker, struct lease *lease);
