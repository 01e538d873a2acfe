/* A case's tensors on a device: those of a call, which move from one call to the next, a kept copy
 * of the outputs, and the reference's outputs. */
#pragma once

#include "worker/trial/call_tensors.h"

/* The arguments of one call, with an address for each of the case's operands. */
struct call {
    const struct problem_case *resolved;
    enum device_kind device; /* Where the tensors lie. Scalars lie on the host. */
    void *const *inputs;
    void *const *outputs;
    void *stream;
};

struct operands;

/* `host` is NULL unless the reference runs on
 * the host while `device` is a GPU. The arguments outlive the operands. */
struct operands *operands_create(struct device *device, struct device *host,
                                 const struct problem_case *resolved, const struct profile *profile,
                                 struct error *err);
void operands_destroy(struct operands *operands); /* Accepts NULL. */

/* Moves the tensors on, fills the inputs from the seed, resets the outputs and sets guard bytes
 * around them. It uses only what a timed call allows. The call's arrays belong to the operands. */
MUST_CHECK int operands_stage_solution(struct operands *operands, uint64_t seed, struct call *call,
                                       struct error *err);

/* Keeps the outputs as the solution's last call left them, until the device settles. */
MUST_CHECK int operands_seal(struct operands *operands, struct error *err);

/* Copies the outputs of the solution's last call aside, for operands_pair(). */
MUST_CHECK int operands_keep(struct operands *operands, struct error *err);

/* Sets *overrun to an output whose guard bytes the solution's last call changed, or to NULL. */
MUST_CHECK int operands_find_overrun(struct operands *operands, const struct operand **overrun,
                                     struct error *err);

/* Sets *changed to a read-only input that the solution's last call changed, or to NULL. */
MUST_CHECK int operands_find_changed_input(struct operands *operands,
                                           const struct operand **changed, struct error *err);

/* Fills the inputs again, whatever the solution did to them, and zeroes the reference's outputs. */
MUST_CHECK int operands_stage_reference(struct operands *operands, uint64_t seed, struct call *call,
                                        struct error *err);

/* Pairs the kept copy of each output with what the reference wrote. */
MUST_CHECK int operands_pair(struct operands *operands, struct pairs *pairs, struct error *err);

/* Appends the kept copies, one after the other; and takes them from such bytes. */
MUST_CHECK int operands_save(struct operands *operands, struct buffer *exhibit, struct error *err);
MUST_CHECK int operands_load(struct operands *operands, const struct buffer *outputs,
                             struct error *err);
