/* A worker's folder: its settings in worker.conf, and its two keys. */
#pragma once

#include "common/rerun/envelope.h"
#include "proto/link.h"
#include "worker/sandbox/sandbox.h"

#define SETTINGS_FILE "worker.conf"
#define SETTINGS_UNIT_USER "reprise-worker"
#define SETTINGS_UNIT_FOLDER "/var/lib/reprise-worker"
#define SETTINGS_METRICS "127.0.0.1:7413"

/* Each is a list of the values given. Once checked, none of the first four is empty. */
struct settings {
    struct strings name;
    struct strings coordinators;
    struct strings coordinator_key;
    struct strings devices;
    struct strings pythons; /* NAME=INTERPRETER, in the order of preference. */
    struct strings host_id;
    struct strings data;
    struct strings metrics;
    struct strings cache_size;
    struct sandbox_settings sandbox;
};

struct worker_keys {
    struct link_keys link;
    struct signing_key signing;
};

/* The absolute path of `given`, or with NULL of the default folder. The caller frees it. Where the
 * unit's user exists, its folder is the default for that user and for root, unless XDG_STATE_HOME
 * is set. */
char *settings_folder(const char *given);

/* Reads the values without checking them. The caller frees the settings either way. */
MUST_CHECK int settings_read(const char *folder, struct settings *settings, struct error *err);

/* Fills in the default name and device, and refuses a setting that is missing or invalid. */
MUST_CHECK int settings_check(struct settings *settings, struct error *err);

/* Both of these, with errors that name the file. */
MUST_CHECK int settings_load(const char *folder, struct settings *settings, struct error *err);

/* Loads the file again, and takes from it what can change while a worker runs. The names of the
 * settings that differ are added to `taken` or to `left`. A failure changes nothing. */
MUST_CHECK int settings_reload(const char *folder, struct settings *settings, struct strings *taken,
                               struct strings *left, struct error *err);

int64_t settings_cache_bytes(const struct settings *settings);
char *settings_data_folder(const struct settings *settings, const char *folder); /* To be freed. */

MUST_CHECK int settings_write(const char *folder, const struct settings *settings,
                              struct error *err);
void settings_free(struct settings *settings);

/* Makes whichever key the folder lacks. */
MUST_CHECK int settings_make_keys(const char *folder, struct error *err);
void settings_remove_keys(const char *folder);
MUST_CHECK int settings_load_keys(const char *folder, struct worker_keys *keys, struct error *err);
