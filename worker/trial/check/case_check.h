/* The checks of one case, and what they show together: whether a miss was chance, and whether a
 * pass proves anything. docs/reference/checks.md has the rules. */
#pragma once

#include "worker/trial/call_tensors.h"

/* What is known of one output. Distances are those of struct comparison. */
struct output_history {
    char name[64];
    bool is_telling; /* The tolerance refuses most of the answer to other inputs, by far. */
    void *other;     /* Until then: the latest answer, on the device. */
    size_t other_bytes;
    bool is_compared; /* With another answer. A task gives its pairs only from its second check on.
                       */
    int pairs;        /* Of answers in a row that differed. */
    double apart;     /* The sum of their distances. */
    double off;       /* The largest between an output and its answer. */
};

/* Empty when zeroed but for the device. */
struct case_check {
    struct device *device;
    LIST(struct output_history) outputs;
    int misses; /* Narrow ones in a row. The case needs more checks until this is 0. */
    bool has_passed;
    int answers;      /* That the reference has given. */
    double error_max; /* Of a check that failed, if finite numbers were out of tolerance; else 0. */
};

/* Checks the outputs that the tensors have kept, and fails as their steps do. A narrow miss fails
 * only when too many have come in a row. */
MUST_CHECK int case_check_kept(struct case_check *check, struct call_tensors *tensors,
                               enum question question, uint64_t seed, struct error *err);

/* Whether those outputs answer the inputs that a quiet change has replaced. Nothing is remembered.
 */
MUST_CHECK int case_check_replaced(struct call_tensors *tensors, struct error *err);

/* Learns the answer to a seed's inputs, which are not those of the kept outputs. */
MUST_CHECK int case_check_learn(struct case_check *check, struct call_tensors *tensors,
                                uint64_t seed, struct error *err);

/* Whether the checks prove nothing yet, and more of them might. Two answers can be close by chance.
 */
bool case_check_wants_more(const struct case_check *check);

/* Fails as a policy_violation unless the checks that passed prove something. */
MUST_CHECK int case_check_conclude(const struct case_check *check, enum run_status *status,
                                   struct error *err);
void case_check_free(struct case_check *check);
