/* An operator's act: one transaction that looks, changes, and records who, when and why. */
#pragma once

#include "coordinator/cli/cli.h"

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
    const struct rows *recorded;
    json_t *report;
};

/* A change of state that an act may make. A table of them ends with a zeroed one. */
struct act_rule {
    const char *act;
    const char *from;
    const char *to;
};

MUST_CHECK int act_check_reason(const struct arguments *arguments, struct error *err);

/* Connects, and begins the transaction. The caller closes the act either way. */
MUST_CHECK int act_open(struct act *act, const struct arguments *arguments, struct error *err);
void act_close(struct act *act);

/* The state that the act leads to, or NULL when it does not apply in this one. */
const char *act_next_state(const struct act_rule *rules, const char *name, const char *state);

/* Starts the batch with the act's own row. `detail` may be NULL. */
void act_record(struct act *act, const char *name, const char *subject, const char *detail);

/* Commits the batch, and wakes the leader. The report is then the act's row, with the first row of
 * `more`, which may be NULL. */
MUST_CHECK int act_commit(struct act *act, const struct rows *more, struct error *err);
