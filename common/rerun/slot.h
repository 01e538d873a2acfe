/* What a slot has: its device and its software. */
#pragma once

#include "common/json/json_schema.h"
#include "common/json/text_list.h"
#include "common/manifest/manifest.h"
#include "common/profile/profile.h"
#include "common/rerun/software.h"

/* A view of a document, which it borrows; docs/reference/protocol.md has its fields. A fleet's
 * slots can thus share their long lists. */
#define SLOT_NO_SANDBOX "none" /* As a sandbox's kind. */
#define SLOT_LANDLOCK "landlock"

struct slot_info {
    json_t *document; /* As it travels, and as a rerun signs it. */
    int index;
    enum device_kind kind;
    const char *id;   /* The device's own, such as its UUID. A rerun leaves it out. */
    const char *name; /* The device's exact name. */
    bool mig;
    bool takes_ahead;
    bool is_unsandboxed; /* It says so. */
    bool has_landlock;
    struct clocks clocks;
    struct manifest environment;
    struct software software; /* The environment's. */
    struct text_list toolchains;
    struct text_list inputs;
    struct text_list sandbox_gaps;
    json_t *sandbox; /* Or NULL; only for printing. */
    json_t *pythons; /* For slot_python(). */
};

/* One of a slot's Python environments. */
struct slot_python {
    json_t *document; /* NULL for none. */
    const char *name;
    struct software software;
};

enum {
    SLOTS_MAX = 64,
    SLOT_AHEAD_MAX = 15, /* Jobs that it holds beside the one whose turn it is. */
    SLOT_PYTHONS_MAX = 16,
    SLOT_INPUTS_MAX = 4096,
    INPUT_MARK_DIGITS = 16
};

#define TOOLCHAIN_PYTHON "python"

MUST_CHECK int slot_decode(json_t *document, struct slot_info *slot, struct error *err);

/* For a worker that has replaced its own slot's lists, sandbox or `ahead` in the document. */
void slot_read_equipment(struct slot_info *slot);

struct slot_python slot_python(const struct slot_info *slot,
                               size_t index); /* None past the last. */

/* The slot as a rerun states it: with only the Python environment that ran, or with NULL none,
 * whose software its `environment` then has too; and as its inputs only `marks`. The caller
 * releases narrowed->document either way. */
MUST_CHECK int slot_narrow(const struct slot_info *slot, const char *python_name,
                           struct text_list marks, struct slot_info *narrowed, struct error *err);

/* How the `inputs` of slots and needs name a file: by the first digits of its digest. A slot's are
 * sorted. They only guide placement, since the worker checks the whole digest. */
struct label slot_input_mark(const struct digest *digest);
bool slot_has_input(const struct slot_info *slot, const char *mark);
