/* Whether a package is the code that a record measured, and on what grounds. It does no I/O. */
#pragma once

#include "common/rerun/order.h"
#include "coordinator/binding/candidate.h"
#include "coordinator/binding/convention.h"

/* Why a record is not bound. Only adding a checkout finds the last four. */
enum unbound {
    UNBOUND_OTHER_PROBLEM,
    UNBOUND_MISFIT,
    UNBOUND_CONTRADICTED,
    UNBOUND_OTHER_COMMIT,
    UNBOUND_ALTERED,
    UNBOUND_NO_HISTORY,
    UNBOUND_NO_INPUT_FILE,
    UNBOUND_NO_PROBLEM,
    UNBOUND_NO_SOLUTION,
    UNBOUND_NOT_FETCHED,
    UNBOUND_REMOVED,
    UNBOUND_COUNT,
};

struct bound {
    bool holds;
    bool fits; /* The problem does, whatever else is amiss. */
    enum unbound cause;
    struct error why_not; /* ERROR_NOT_FOUND when the problem lacks a case of the record. */
    enum binding binding;
    struct case_list cases;     /* The caller frees them. */
    struct tolerance tolerance; /* The loosest of them. */
};

/* What a record asks of a problem. A spec that was never published is NULL. */
struct binding_record {
    const char *operation_name; /* Or NULL. */
    const char *uuid_start;     /* See fit_uuid_in_name(). */
    const json_t *operation;
    const json_t *workload;
    const json_t *protocol;
    const json_t *environment;
    const struct convention *source;
    const struct profile *profile; /* Or NULL. */
    const char *dated_problem;     /* These two are as in `struct record`. */
    const char *dated_commit;
};

/* A package, but for its code. The flags are as in `struct candidate`. */
struct binding_package {
    const struct problem *problem;
    const struct traits *traits;
    bool edited;
    bool vouched;
    bool other_task;
};

/* Why a problem that fits could still pass a kernel that the record's source would have failed. */
enum looseness {
    LOOSE_NOT,
    LOOSE_OTHER_VERSION, /* Reprise measured the record on another version of it. */
    LOOSE_TOLERANCE,
};

/* Whether an operation, which may be NULL, has this name but for letter case and punctuation. */
bool binding_names_operation(const char *operation, const char *name);

/* Binding has two steps. The first is the same for all records that differ only in their code. */
struct bound binding_check_problem(const struct binding_record *record,
                                   const struct binding_package *package);
void binding_check_code(const struct record_code *code, const struct candidate *package,
                        struct bound *bound);

/* Whether the second step would pass. */
bool binding_is_code(const struct record_code *code, const struct candidate *package,
                     enum binding *binding);

/* The parts of the first step that an audit can repeat: it knows of no checkout. This one sets the
 * bound's cases and, if it fails, its cause and why_not. */
MUST_CHECK int binding_check_fit(const struct binding_record *record, const struct problem *problem,
                                 struct bound *bound);
enum looseness binding_looseness(const struct binding_record *record, const struct problem *problem,
                                 const struct case_list *cases);
