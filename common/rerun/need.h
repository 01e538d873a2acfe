/* What a job needs, and whether a slot fits it. Placement asks before an attempt, and the verdict
 * asks again of what really ran. */
#pragma once

#include "common/rerun/slot.h"

#define NEED_ANY_VERSION "*" /* Of a library that must only be there. */

/* A view of a document, which it borrows. One with only some of the parts can be built by hand, to
 * ask about those. */
struct need {
    json_t *document; /* As it is stored, and as it travels. */
    enum device_kind kind;
    const char *product;
    struct text_list devices; /* The product's exact names. */
    struct clocks clocks;
    struct text_list toolchains;
    struct versions libraries; /* Majors and minors. */
    struct versions prefers;
    struct text_list inputs;
};

extern const struct json_schema need_schema;

MUST_CHECK int need_decode(json_t *document, struct need *need, struct error *err);
json_t *need_encode(const struct need *need); /* From its parts. */

bool need_is_python(const struct need *need);

/* Of the slot's Python environments that have the need's libraries, the first of those that are
 * nearest to the versions that it prefers; or none. */
struct slot_python need_choose_python(const struct need *need, const struct slot_info *slot);

/* How far the slot's software is from what the need prefers; 0 when it has all of that. */
int need_distance(const struct need *need, const struct slot_info *slot);

/* Whether the slot has another major or minor version of anything that the need prefers. */
bool need_has_other_software(const struct need *need, const struct slot_info *slot);

/* Equal for two slots if a job with this need would run in the same environment on both. It is not
 * the digest that a rerun states. */
struct digest need_environment_key(const struct need *need, const struct slot_info *slot);

/* Any slot meets an empty key. */
bool need_meets_environment(const struct need *need, const struct slot_info *slot,
                            const struct digest *key);

/* When the slot does not fit and `lack` is not NULL, appends the first thing that it lacks. */
bool need_fits(const struct need *need, const struct slot_info *slot, struct buffer *lack);

/* "NVIDIA B200, clocks locked at 1500/3996 MHz, cuda toolchain". The caller frees it. */
char *need_describe(const struct need *need);
