/* What a slot has, what a job needs, and whether the one fits the other. Placement asks before an
 * attempt, and the verdict asks again of what really ran. */
#pragma once

#include "common/json/json_schema.h"
#include "common/manifest/manifest.h"
#include "common/profile/profile.h"

/* A view of a document, which it borrows; docs/reference/protocol.md has its fields. */
struct slot_info {
    json_t *document;
    int index;
    enum device_kind kind;
    const char *id;   /* The device's own, such as its UUID. A rerun leaves it out. */
    const char *name; /* The device's exact name. */
    bool mig;
    struct clocks clocks;
    struct manifest environment;
};

/* A view too. */
struct need {
    json_t *document;
    enum device_kind kind;
    const char *product;
    struct clocks clocks;
};

enum {
    SLOTS_MAX = 64,
    SLOT_PYTHONS_MAX = 16,
    SLOT_INPUTS_MAX = 4096,
    INPUT_MARK_DIGITS = 16
};

#define TOOLCHAIN_PYTHON "python"
#define NEED_ANY_VERSION "*" /* Of a library that must only be there. */

extern const struct json_schema need_schema;

MUST_CHECK int slot_decode(json_t *document, struct slot_info *slot, struct error *err);

/* The slot as a rerun states it: with only the Python environment that ran, or with NULL none,
 * whose software its `environment` then has too; and as its inputs only the list `marks`, which may
 * be NULL. The caller releases narrowed->document either way. */
MUST_CHECK int slot_narrow(const struct slot_info *slot, const char *python_name, json_t *marks,
                           struct slot_info *narrowed, struct error *err);

/* An environment's libraries as {"pytorch": "2.8", "cuda": "12.8"}: major and minor only. */
json_t *slot_libraries(const json_t *environment_spec);

/* Takes the lists `devices` (exact names) and `toolchains`, and the object `libraries`. */
json_t *need_encode_take(enum device_kind kind, const char *product, const struct clocks *clocks,
                         json_t *devices, json_t *toolchains, json_t *libraries);
MUST_CHECK int need_decode(json_t *document, struct need *need, struct error *err);

bool need_accepts_device(const struct need *need, const char *device_name);

/* How the `inputs` of slots and needs name a file: by the first digits of its digest. A slot's are
 * sorted. They only guide placement, since the worker checks the whole digest. */
struct label slot_input_mark(const struct digest *digest);
bool slot_has_input(const struct slot_info *slot, const json_t *mark);

/* Of the slot's `pythons` that have the need's libraries, the first of those that are nearest to
 * the versions that it prefers; or NULL. */
json_t *need_choose_python(const struct need *need, const struct slot_info *slot);

/* How far the slot's software is from what the need prefers; 0 when it has all of that. */
int need_distance(const struct need *need, const struct slot_info *slot);

/* When the slot does not fit and `lack` is not NULL, appends the first thing that it lacks. */
bool need_fits(const struct need *need, const struct slot_info *slot, struct buffer *lack);

/* "NVIDIA B200, clocks locked at 1500/3996 MHz, toolchain cuda". The caller frees it. */
char *need_describe(const struct need *need);
