/* What a coordinator is told: its options, over those of its settings file. */
#pragma once

#include "common/cli/command.h"

#define COORDINATOR_ENDPOINT "tcp://127.0.0.1:7411"
#define COORDINATOR_METRICS "127.0.0.1:7412"

/* The first is never empty, and each other list has at most one value. */
struct coordinator_settings {
    struct strings listen;
    struct strings metrics;
    struct strings lease;
    struct strings database;
    int64_t lease_ms;
};

/* Reads the file alone, or with NULL gives the defaults. The caller frees the settings either way.
 */
MUST_CHECK int coordinator_settings_load(const char *path, struct coordinator_settings *settings,
                                         struct error *err);

/* Takes `config`, `listen`, `metrics`, `lease`, `database` and `database-file` from the arguments.
 * The caller frees the settings either way. */
MUST_CHECK int coordinator_settings_read(const struct arguments *arguments,
                                         struct coordinator_settings *settings, struct error *err);
void coordinator_settings_free(struct coordinator_settings *settings);
