/* The faults and paths that a run must have met, lest it pass by never trying. */
#pragma once

#include <stdbool.h>

#define EACH_TALLY(DO)                                                 \
    DO(LOSS, "a message is lost")                                      \
    DO(REPEAT, "a message is repeated")                                \
    DO(REORDER, "a message is overtaken")                              \
    DO(PARTITION, "a worker is cut off")                               \
    DO(WORKER_CRASH, "a worker crashes")                               \
    DO(WORKER_STOP, "a worker stops and hands its jobs back")          \
    DO(WORKER_JUMP, "a worker's clock jumps")                          \
    DO(HANG, "a trial hangs for hours")                                \
    DO(SLOT_PAUSE, "a slot pauses")                                    \
    DO(BAD_RESULT, "a result is damaged")                              \
    DO(CRASH, "a coordinator crashes")                                 \
    DO(STOP, "a coordinator is asked to stop")                         \
    DO(FREEZE, "a coordinator freezes")                                \
    DO(JUMP, "a coordinator's clock jumps")                            \
    DO(DATABASE_CUT, "a coordinator is cut off from the database")     \
    DO(DATABASE_RESTART, "the database restarts")                      \
    DO(DATABASE_JUMP, "the database's clock jumps")                    \
    DO(STALL, "the database stalls inside a batch")                    \
    DO(COMMIT_LOST, "a transaction with changes is lost")              \
    DO(ANSWER_LOST, "the answer to a commit with changes is lost")     \
    DO(TAKEOVER, "another coordinator takes over")                     \
    DO(EVICTION, "an open transaction is ended by eviction")           \
    DO(FENCED, "the fence stops a former leader")                      \
    DO(CANCEL, "an attempt ends with its cancelled campaign")          \
    DO(PAUSE, "a campaign is paused")                                  \
    DO(BUDGET, "a campaign spends its budget")                         \
    DO(VOID, "a rerun is voided")                                      \
    DO(REVOKE, "a worker is revoked")                                  \
    DO(RETRY, "a record is retried")                                   \
    DO(WITHDRAWN, "a campaign drops a withdrawn record")               \
    DO(CONTRADICTED, "a campaign drops a contradicted record")         \
    DO(LONE, "a device starts as proven")                              \
    DO(AGREED, "a device is proven by others")                         \
    DO(CLAIMS, "the claims decide between two devices")                \
    DO(PROBE, "a device reruns what others have measured")             \
    DO(DEVICE_DOUBT, "a device is doubted")                            \
    DO(WORKER_DOUBT, "a worker is doubted")                            \
    DO(PROBLEM_DOUBT, "a problem is doubted")                          \
    DO(LIFT, "a doubt is lifted")                                      \
    DO(RESUMED, "a campaign goes on by itself")                        \
    DO(LOST, "an attempt is lost")                                     \
    DO(OVERDUE, "an attempt passes its deadline")                      \
    DO(FAULT, "an attempt is released with a fault")                   \
    DO(REFUSED, "an attempt's result is refused")                      \
    DO(SUPERSEDED, "a late result supersedes a retry")                 \
    DO(ABANDONED, "a job is abandoned")                                \
    DO(SPOOLED, "a result outlives its worker's crash")                \
    DO(ACK_AGAIN, "a repeated result is acknowledged")                 \
    DO(FOLLOW_UP, "a follow-up is queued")                             \
    DO(SHARED, "a job is spared by another campaign's rerun")          \
    DO(REPLICATED, "a record is replicated")                           \
    DO(LOWERED, "a level falls")                                       \
    DO(AHEAD, "a job is held ahead")                                   \
    DO(FAR_AHEAD, "a job is held behind another that is held")         \
    DO(BACK_FOR_LEADER, "a new leader takes a job back")               \
    DO(EXCUSED, "a job held ahead by a lost worker costs no fault")    \
    DO(BACK_FOR_IDLE, "a job is taken back for an idle slot")          \
    DO(BACK_FOR_PRIORITY, "a job is taken back for a higher priority") \
    DO(BACK_FOR_STOP, "a job is taken back as its campaign has stopped")

#define TALLY_NAME(name, text) TALLY_##name,
enum tally {
    EACH_TALLY(TALLY_NAME) TALLY_COUNT
};

void tally(enum tally what);

/* Prints the counts, and returns whether none is zero. */
bool tally_report(void);
