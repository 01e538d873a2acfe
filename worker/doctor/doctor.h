/* The parts of `doctor`. Each adds to one JSON report, whose form is in docs/reference/worker.md.
 */
#pragma once

#include "common/service/loop.h"
#include "worker/doctor/advice.h"
#include "worker/machine/inventory.h"
#include "worker/machine/settings.h"

/* Appends {code, why, remedy, commands} to a list of problems, and returns it, borrowed. */
json_t *doctor_problem(json_t *problems, const char *code, const char *remedy, const char *why, ...)
    PRINTF(4, 5);

/* Adds a command line for the operator to a problem. */
void doctor_suggest(json_t *problem, const char *format, ...) PRINTF(2, 3);

/* True when the settings and the keys are sound. The caller frees the settings either way. */
bool doctor_check_folder(const char *folder, struct settings *settings, json_t *problems);
bool doctor_folder_is_in_use(const char *folder);

/* Opens the host's sandbox, and returns the problems that kept it from that. */
json_t *doctor_check_sandbox(const struct settings *settings, const char *folder,
                             struct inventory *host);

/* An entry for each Python environment of the settings, or else for that of REPRISE_PYTHON. */
json_t *doctor_check_pythons(const struct settings *settings, struct inventory *host);

struct doctor_bench {
    const char *folder; /* Absolute; a folder is made in it, and removed. */
    const json_t *shipped;
    const struct toolchains *toolchains;
    const struct sandbox *sandbox; /* NULL when there is none to be had. */
    const json_t *sandbox_problems;
    struct loop *loop; /* A request to stop ends a test kernel at once. */
};

/* Compiles, checks and times a tiny kernel. Returns its latency in ns, or 0 if it did not pass.
 * What went wrong or disturbed it is added to the problems. */
double doctor_run_kernel(const struct doctor_bench *bench, const struct slot_info *slot,
                         json_t *problems);

/* A device's entry in the report. `shared` are the problems of all devices of its kind; without a
 * slot, the entry stands for a device that they keep from being examined. */
json_t *doctor_examine(const struct doctor_bench *bench, const char *device, enum device_kind kind,
                       const struct slot_info *slot, const json_t *shared);

void doctor_print(const json_t *report);
