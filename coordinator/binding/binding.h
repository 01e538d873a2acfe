/* Whether a package is the code that a record measured, and on what grounds. */
#pragma once

#include "coordinator/catalog/catalog.h"

/* Why a record is not bound. Only adding a checkout finds the last three. */
enum unbound {
    UNBOUND_OTHER_PROBLEM,
    UNBOUND_MISFIT,
    UNBOUND_CONTRADICTED,
    UNBOUND_OTHER_COMMIT,
    UNBOUND_ALTERED,
    UNBOUND_NO_INPUT_FILE,
    UNBOUND_NO_PROBLEM,
    UNBOUND_NO_SOLUTION,
    UNBOUND_NOT_FETCHED,
    UNBOUND_COUNT,
};

struct bound {
    bool holds;
    enum unbound cause;
    struct error why_not; /* ERROR_NOT_FOUND when the problem lacks a case of the record. */
    enum binding binding;
    struct case_list cases;     /* The catalog owns them. */
    struct tolerance tolerance; /* The loosest of them. */
    const struct problem *problem;
};

/* Whether the record's operation has this name, but for letter case and punctuation. */
bool binding_names_operation(const struct record *record, const char *name);

/* Whether the package is the code that the record's implementation names. Of all that
 * binding_check() does, only this reads the record's `code` and the digest of its source, or of the
 * package more than its problem, traits, `edited`, `vouched` and `other_task`. */
bool binding_is_code(const struct record *record, const struct candidate *package,
                     enum binding *binding);

/* Fails only when the database does. plan.c keeps the outcome for records that are alike, so what a
 * check reads must be in its key. */
MUST_CHECK int binding_check(struct catalog *catalog, const struct record *record,
                             const struct candidate *package, struct bound *bound,
                             struct error *err);

/* The same for what package_upload_candidate() returns, which may say that it is `vouched`. */
MUST_CHECK int binding_check_upload(struct catalog *catalog, const struct record *record,
                                    const json_t *uploaded, struct bound *bound, struct error *err);
