/* The tasks of a checkout of reference-kernels, as they are and as they were on a record's date.
 * They lie in problems/, with a list of leaderboards for each competition. */
#pragma once

#include "coordinator/sources/package_upload.h"
#include "coordinator/sources/timeline.h"

#define PROBLEMS_FOLDER "problems"
#define TASK_NOT_LISTED "no list in " PROBLEMS_FOLDER "/ names its leaderboard"

struct task {
    const char *name;
    const char *directory; /* As its list has it. */
    const char *folder;
    bool read;
    struct package_upload upload; /* It lacks a solution. */
    const char *why_not;          /* Set when it cannot be read. */
};

/* The tasks of one commit, or with none those of the working tree. The catalog owns the texts. */
struct task_revision {
    const char *commit;
    LIST(struct task) tasks;
};

/* Without tasks when zeroed. */
struct task_history {
    struct catalog *catalog;
    struct timeline timeline;
    struct task_revision present;
    struct task_revision past; /* One at a time, so it is quickest to ask in the order of dates. */
    struct strings unread;     /* Today's lists that cannot be read, */
    struct strings reasons;    /* and why. */
};

/* It borrows the root. The caller closes it either way. */
MUST_CHECK int task_history_open(struct task_history *history, struct catalog *catalog,
                                 const char *root, struct error *err);
void task_history_close(struct task_history *history);

/* The task of the record's leaderboard as it is now, or NULL. */
const struct task *task_history_present(struct task_history *history, const struct record *record);

/* *task is that task as it was on the record's date, until the next call, or NULL if the history
 * does not have it. It becomes the record's `dated_problem`, in the database too, which keeps any
 * other version from binding. */
MUST_CHECK int task_history_date(struct task_history *history, struct record *record,
                                 const struct task **task, struct error *err);

/* The `other_task` of an upload of this task, which was read from a folder of the working tree. */
MUST_CHECK int task_history_other_dates(struct task_history *history, const char *folder,
                                        struct package_upload *upload, struct error *err);
