/* The fewest Python environments that serve a selection, and the records that each serves. */
#pragma once

#include "coordinator/campaign/campaign.h"
#include "coordinator/environments/wants.h"

struct recipe_environment {
    const char *name;
    const char *backend; /* Of PyTorch, as uv names it; NULL for that of the package index. */
    const char *toolkit; /* The one of the recipe's that compiles for it, or NULL. */
    struct wants wants;
    struct strings requirements;
    struct strings unlisted; /* What its packages install or pin, and Reprise does not know. */
    LIST(const struct plan *) plans;
};

struct unserved_record {
    const char *record, *reason;
};

/* Empty when zeroed. */
struct recipe {
    LIST(struct recipe_environment) environments; /* In the order that a worker is to have. */
    LIST(struct unserved_record) unserved;
    int64_t impossible;      /* Records that no package would make runnable. */
    int64_t without_python;  /* As far as is known. */
    int64_t without_package; /* Of those that an environment serves. */
    bool gpu;
    struct strings toolkits; /* CUDA's major and minor versions; the first is the base image's. */
    int64_t other_toolkit;   /* The records that had another than they get. */
    struct arena arena;
};

/* It borrows the plans. The caller frees it either way. */
MUST_CHECK int recipe_make(struct recipe *recipe, const struct plans *plans,
                           const struct sources *sources, bool stated_only, struct error *err);
void recipe_free(struct recipe *recipe);
