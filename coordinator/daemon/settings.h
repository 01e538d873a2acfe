/* What a coordinator is told: its options, over those of its settings file. */
#pragma once

#include "common/cli/command.h"

#define COORDINATOR_ENDPOINT "tcp://127.0.0.1:7411"
#define COORDINATOR_METRICS "127.0.0.1:7412"
#define COORDINATOR_KEEP_LOGS "30d"

/* The first is never empty, and each other list has at most one value. */
struct coordinator_settings {
    struct strings listen;
    struct strings metrics;
    struct strings lease;
    struct strings keep_logs;
    struct strings database;
    int64_t lease_ms;
    int64_t keep_logs_ms; /* 0 for ever. */
};

/* Reads the file alone, or with NULL gives the defaults. The caller frees the settings either way.
 */
MUST_CHECK int coordinator_settings_load(const char *path, struct coordinator_settings *settings,
                                         struct error *err);

/* Takes `config`, `listen`, `metrics`, `lease`, `keep-logs`, `database` and `database-file` from
 * the arguments. The caller frees the settings either way. */
MUST_CHECK int coordinator_settings_read(const struct arguments *arguments,
                                         struct coordinator_settings *settings, struct error *err);
void coordinator_settings_free(struct coordinator_settings *settings);
