/* From what an operator calls a package or a device to the one that is meant. */
#pragma once

#include "coordinator/store/store.h"

struct named_package {
    int64_t id;
    const char *solution_name, *solution_digest, *problem_digest;
    const char *removed_by, *removal_reason;
};

extern const struct field named_package_fields[];

/* The text is its number, its solution's name, or the start of its solution's or its problem's
 * digest. One that has been removed is refused. */
MUST_CHECK int naming_find_package(struct store *store, struct arena *arena, const char *text,
                                   struct named_package *package, struct error *err);

/* The text is WORKER/SLOT, the device's own id, or the start of its hash. */
MUST_CHECK int naming_find_device(struct store *store, const char *text, struct digest *device,
                                  struct error *err);

/* The start of a digest that the text stands for, or NULL. The caller frees it. */
char *naming_digest_prefix(const char *text, size_t digits_min);
