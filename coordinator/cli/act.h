/* An operator's act: one transaction that looks, changes, and records who, when and why. */
#pragma once

#include "coordinator/cli/act_levels.h"
#include "coordinator/cli/cli.h"
#include "coordinator/store/states.h"

enum {
    ACT_REASON_BYTES_MAX = 2000
};

extern const struct option act_reason_option[];

/* The fields of a command that takes one operand, and --reason. */
#define ACT_ON(operand)                                          \
    .operands = (operand), .operands_min = 1, .operands_max = 1, \
    .options = {act_reason_option, cli_database_option, command_json_option}

/* Empty when zeroed. Closing one that was not committed undoes it. */
struct act {
    const struct arguments *arguments;
    struct store *store;
    struct batch *batch; /* The act's changes, from act_record() on. */
    struct arena arena;  /* For what the act reads. */
    struct act_levels levels;

    /* Its row, once it is committed. */
    int64_t id;
    const char *act, *subject, *detail, *reason, *actor, *at;
};

/* A change of state that an act may make. A table of them ends with a zeroed one. */
struct act_rule {
    const char *act;
    unsigned from; /* A campaign's or a worker's status. */
    unsigned to;
};

MUST_CHECK int act_check_reason(const struct arguments *arguments, struct error *err);

/* For an act that cannot do without: fails unless --reason is given. */
MUST_CHECK int act_require_reason(const struct arguments *arguments, const char *what,
                                  struct error *err);

/* Connects, and begins the transaction. The caller closes the act either way. */
MUST_CHECK int act_open(struct act *act, const struct arguments *arguments, struct error *err);
void act_close(struct act *act);

/* Moves the state on. False when the act does not apply in this one. */
bool act_apply(const struct act_rule *rules, const char *name, unsigned *state);

/* act_watch_levels(act, err, SQL_X, P_TEXT(a), ...) comes before any change. The query lists, as
 * run_digest, the records whose levels the act may change. act_commit() then counts the changes,
 * for act_print_json_take() and act_levels_print(). */
#define act_watch_levels(act, err, ...) ACT_WATCH_LEVELS(act, err, __VA_ARGS__, {PARAM_END})
#define ACT_WATCH_LEVELS(act, err, query, ...) \
    act_watch_levels_params(act, query, (struct param[]){__VA_ARGS__}, err)
MUST_CHECK int act_watch_levels_params(struct act *act, enum query query,
                                       const struct param *params, struct error *err);

/* Starts the batch with the act's own row. `detail` may be NULL. */
void act_record(struct act *act, const char *name, const char *subject, const char *detail);

MUST_CHECK int act_commit(struct act *act, struct error *err); /* Also wakes the leader. */

/* Takes the object `more`. With --json, prints it after the act's row and returns true. */
bool act_print_json_take(const struct act *act, json_t *more);
