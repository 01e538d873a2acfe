/* What it takes to rerun a record, or every reason why it cannot be. */
#pragma once

#include "coordinator/catalog/catalog.h"

enum block {
    BLOCK_NOT_PASSED,
    BLOCK_UNSUPPORTED_HARDWARE,
    BLOCK_NO_PROFILE,
    BLOCK_NO_WORKLOAD,
    BLOCK_NO_SOURCE,
    BLOCK_NO_PACKAGE,
    BLOCK_COUNT,
};

extern const char *const block_names[];

/* The catalog owns all that it points to. Its plans with equal needs share one document. */
struct plan {
    const struct record *record;
    const char *causes[BLOCK_COUNT]; /* NULL where the reason does not apply. */
    bool runnable;
    const json_t *environment;      /* The record's, or NULL. */
    const struct profile *profile;  /* Or NULL. */
    const struct source *source;    /* Or NULL. */
    struct text_list not_libraries; /* These two come with the profile; see source.h. */
    bool runs_last_case;
    int64_t package; /* Or 0; the next four come with it. */
    const struct problem *problem;
    const struct candidate *candidate;
    struct order_record order;
    struct tolerance tolerance; /* Means nothing for a task, which has its own check. */
    bool has_need;
    struct need need;    /* Without a package, as much of it as the record tells. */
    const char *only_in; /* Or NULL. The key of an environment, which only `sync` sets. */
};

/* With any_libraries, the need leaves out the library versions that the record states. It
 * keeps the libraries that the package imports, at any version. */
MUST_CHECK int plan_record(struct catalog *catalog, const struct record *record, bool any_libraries,
                           struct plan *plan, struct error *err);

bool plan_lacks_only_package(const struct plan *plan);

/* How a rerun's environment differs from the record's, and from the versions of its date. */
json_t *differences_from_plan(const struct plan *plan, const json_t *ran);

/* What to do about a reason. `record` stands in the commands. The caller frees it. */
char *plan_remedy(enum block block, const char *record);

json_t *plan_reasons(const struct plan *plan); /* A list of names. */
