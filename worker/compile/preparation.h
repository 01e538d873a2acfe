/* A package made ready for its trials: written out, and built. Getting there takes no device and
 * never waits, so it may go on beside another job's trial. */
#pragma once

#include "common/package/package.h"
#include "common/rerun/order.h"
#include "common/rerun/rerun.h"
#include "worker/compile/build.h"
#include "worker/compile/shared_modules.h"
#include "worker/machine/python.h"

/* All that it points to must outlive the preparation, but for `scratch_folder`. */
struct preparation_spec {
    const struct problem *problem;
    const struct solution *solution; /* Has passed package_check(), and suits the slot. */
    const struct profile *profile;
    const struct slot_info *slot;
    const struct toolchains *toolchains;
    const struct sandbox *sandbox; /* Its limits are those at the start. */
    const cpu_set_t *cores;        /* Of the trials. */
    const struct python *python;   /* NULL exactly when the package is native. */
    json_t *inputs;             /* The checked paths of outside input files by digest, or NULL. */
    const char *cache_folder;   /* Absolute. */
    const char *scratch_folder; /* Absolute; it works in a folder of its own below it. */
    struct transcript *log;
    struct shared_modules *modules; /* Or NULL, and then none is added. */
    struct case_list cases;         /* Of all the job's records. */
};

struct preparation;

struct preparation *preparation_start(const struct preparation_spec *spec);
void preparation_destroy(struct preparation *preparation); /* Accepts NULL. */

/* In any state but BUILD_RUNNING, no child is left. */
enum build_state preparation_advance(struct preparation *preparation, struct loop *loop);
void preparation_kill(struct preparation *preparation);

const char *preparation_detail(const struct preparation *preparation);     /* Why it is not done. */
enum run_status preparation_status(const struct preparation *preparation); /* Of BUILD_FAILED. */
const char *preparation_refusal(const struct preparation *preparation);    /* As a child's. */

enum role {
    ROLE_BUILDER, /* Of a Python package. */
    ROLE_TRIAL,
    ROLE_CHECKER, /* It makes the independent check, and never loads the solution. */
};

/* What one process is to run. */
struct trial_order {
    struct case_list cases;
    bool is_later; /* Each has passed an earlier trial. */
};

/* Once it is done: starts a trial or the checker, which is held before it makes a context on the
 * device or loads the package's code. It learns its cases when it is released. Only one at a time
 * may be. */
struct child *preparation_start_child(struct preparation *preparation, enum role role,
                                      struct error *err);
MUST_CHECK int preparation_release_trial(const struct preparation *preparation, enum role role,
                                         const struct trial_order *order, struct child *trial,
                                         struct error *err);

/* Where a trial leaves its exhibits, which the caller frees; and where the checker finds them. */
char *preparation_outbox(const struct child *trial);
const char *preparation_exhibits_folder(const struct preparation *preparation);

/* Destroys a trial that has ended, and clears up after it. */
void preparation_end_trial(struct preparation *preparation, struct child *trial);
