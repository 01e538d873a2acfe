/* Where package code is compiled and run: under the warden, and unless the operator has turned
 * that off, inside bubblewrap or under Landlock. docs/reference/sandbox.md says what it contains.
 */
#pragma once

#include "common/json/json_doc.h"
#include "common/rerun/slot.h"
#include "worker/installed/toolchain.h"
#include "worker/sandbox/limit.h"
#include "worker/sandbox/mounts.h"

#define SANDBOX_SCRATCH "/tmp/reprise-scratch"

/* Each is a list of the values given. */
struct sandbox_settings {
    struct strings mode; /* "on", "off", or a kind */
    struct strings limits;
    struct strings shown;
    struct strings shared;
};

enum sandbox_kind {
    SANDBOX_NONE,
    SANDBOX_BUBBLEWRAP,
    SANDBOX_LANDLOCK
};

/* What this machine and its bubblewrap permit. Zeroed for the other kinds. */
struct bubblewrap_style {
    enum {
        USERS_SHARED, /* No user namespace, which takes root. */
        USERS_OWN,
        USERS_OWN_AND_LAST /* No further ones can be made inside. */
    } users;
    bool sizes_scratch;
};

struct sandbox {
    enum sandbox_kind kind;
    struct bubblewrap_style style;
    char *bubblewrap; /* Its path, or NULL. */
    bool shares;      /* The settings let package code write to a folder of the machine. */
    char *cgroup;     /* The adopted one, or NULL. */
    struct limits limits;
    struct mounts mounts;
    struct strings hidden; /* They need not exist yet. */
};

MUST_CHECK int sandbox_settings_check(const struct sandbox_settings *settings, struct error *err);
void sandbox_settings_free(struct sandbox_settings *settings);

/* Applies the settings and REPRISE_SANDBOX*, and waits to see a sandbox start. The worker's folder
 * may be NULL. The caller frees the sandbox either way. */
MUST_CHECK int sandbox_open(const struct sandbox_settings *settings, const char *worker_folder,
                            const struct toolchains *toolchains, struct sandbox *sandbox,
                            struct error *err);
void sandbox_free(struct sandbox *sandbox);

/* A slot's `sandbox`: {kind, limits, gaps}. */
json_t *sandbox_describe(const struct sandbox *sandbox, const struct slot_info *device);

/* One of those gaps, in words. */
const char *sandbox_explain_gap(const char *gap);
