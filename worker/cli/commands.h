/* The commands of reprise-worker, each in the file of its name. */
#pragma once

#include "common/cli/command.h"

extern const struct command worker_clocks_lock_command;
extern const struct command worker_clocks_unlock_command;
extern const struct command worker_data_command;
extern const struct command worker_doctor_command;
extern const struct command worker_init_command;
extern const struct command worker_join_command;
extern const struct command worker_run_command;
extern const struct command worker_time_command;
extern const struct command worker_trim_command;

#define WORKER_DIR_HELP \
    "the worker's folder (default ~/.local/state/reprise/worker, or for root the unit's)"
