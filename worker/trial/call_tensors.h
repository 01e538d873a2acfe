/* The tensors of one call of a case, and the steps that a sampler takes with them.
 *
 * A step that finds the package wrong sets *status, and then fails like any other. */
#pragma once

#include "worker/trial/measure.h"

#define REJECT(holder, run_status, err, ...) \
    (*(holder)->status = (run_status), FAIL_AS(err, ERROR_KERNEL, __VA_ARGS__))

struct call_tensors_operations {
    /* Adds the size of the input tensors to *bytes. It may make inputs to learn it. */
    int (*weigh)(struct call_tensors *tensors, size_t *bytes, struct error *err);

    /* Or NULL. Does the slow part of making a seed's inputs, outside any timer or graph. It comes
     * before stage() with that seed, and leaves the staged inputs usable. */
    int (*foresee)(struct call_tensors *tensors, uint64_t seed, struct error *err);

    /* Moves the tensors on, gives the inputs the seed's values and resets the outputs. */
    int (*stage)(struct call_tensors *tensors, uint64_t seed, struct error *err);
    bool stages_unarmed; /* It uses more than an armed timer allows. */

    /* Or NULL, where code is given bare addresses. Code that is given objects gets new ones from
     * stage() with each new seed, and so is told of the change. This one changes the values behind
     * the old objects instead, if foresee() has set `changes_quietly`. */
    int (*stage_quietly)(struct call_tensors *tensors, uint64_t seed, struct error *err);

    /* As check(), but against the values that stage_quietly() has replaced. */
    int (*check_stale)(struct call_tensors *tensors, struct error *err);

    void (*bind)(
        struct call_tensors *tensors); /* Or NULL. Builds the arguments of the next calls. */

    /* With `drops`, nothing looks at this call's outputs, and what it returns is freed at once. */
    int (*call)(struct call_tensors *tensors, bool drops, struct error *err);

    /* Copies the outputs of the last call aside, for check(). It may be part of a graph. */
    int (*keep)(struct call_tensors *tensors, struct error *err);

    /* After a timed call: take() before the device settles, which may keep(), and then inspect().
     */
    int (*take)(struct call_tensors *tensors, bool keep, struct error *err);
    int (*inspect)(struct call_tensors *tensors, struct error *err);

    /* Runs the reference on untouched inputs of the kept call, whose seed this is, and compares. */
    int (*check)(struct call_tensors *tensors, uint64_t seed, struct error *err);
    void (*destroy)(struct call_tensors *tensors);
};

/* The first member of each kind's own state. */
struct call_tensors {
    const struct call_tensors_operations *operations;
    const struct bench *bench;
    const struct problem_case *resolved;
    size_t index; /* Among the calls of a sample. */
    enum run_status *status;
    bool changes_quietly;
};

/* How far a call's tensors lie from their first place: at most, and in the call after one at
 * shift_bytes. */
size_t call_tensors_shift_max(const struct profile *profile);
size_t call_tensors_shift_next(const struct profile *profile, size_t shift_bytes);

/* What each byte of an output holds before a call. */
uint8_t call_tensors_first_byte(const struct profile *profile, enum dtype dtype);

/* Code that reports a failure may only be passing on the device's, which says more. Returns -1. */
int call_tensors_find_cause(const struct call_tensors *tensors, struct error *err);

/* Refuses a solution for changing a read-only input. */
int call_tensors_reject_change(const struct call_tensors *tensors, const char *input,
                               struct error *err);
