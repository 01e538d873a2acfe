/* The tensors of one call of a case, and the steps that a sampler takes with them.
 *
 * A step that finds the package wrong sets *status, and then fails like any other. */
#pragma once

#include "worker/trial/measure.h"

#define REJECT(holder, run_status, err, ...) \
    (*(holder)->status = (run_status), FAIL_AS(err, ERROR_KERNEL, __VA_ARGS__))

/* Which inputs the reference is to answer. */
enum question {
    QUESTION_KEPT,     /* Those of the kept call, untouched. */
    QUESTION_REPLACED, /* Those that stage_quietly() has replaced. */
    QUESTION_SEED,     /* Those of the kept call, made again from their seed. */
    QUESTION_OTHER,    /* Those of another seed, which the kept outputs need not fit. */
};

/* A kept output and the reference's, both dense and on the device. */
struct pair {
    struct operand output; /* Its name, type and count. */
    const void *found;
    const void *expected;
};

struct pairs {
    struct pair *items;
    size_t count;
};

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

    void (*bind)(
        struct call_tensors *tensors); /* Or NULL. Builds the arguments of the next calls. */

    /* With `drops`, nothing looks at this call's outputs, and what it returns is freed at once. */
    int (*call)(struct call_tensors *tensors, bool drops, struct error *err);

    /* Copies the outputs of the last call aside, for answer(). It may be part of a graph. */
    int (*keep)(struct call_tensors *tensors, struct error *err);

    /* After a timed call: take() before the device settles, which may keep(), and then inspect().
     */
    int (*take)(struct call_tensors *tensors, bool keep, struct error *err);
    int (*inspect)(struct call_tensors *tensors, struct error *err);

    /* Runs the reference, and adds the pairs that are to be compared. They last until the next
     * step. A problem that judges its outputs itself may fail it, and set `missed_narrowly`. */
    int (*answer)(struct call_tensors *tensors, enum question question, uint64_t seed,
                  struct pairs *pairs, struct error *err);

    /* Or NULL. Makes the further calls that a source needs to judge a kernel that draws at random.
     */
    int (*examine)(struct call_tensors *tensors, uint64_t seed, struct error *err);

    /* Appends the kept outputs to an exhibit; and in another process, keeps those of one. */
    int (*save)(struct call_tensors *tensors, struct buffer *exhibit, struct error *err);
    int (*load)(struct call_tensors *tensors, const struct buffer *outputs, struct error *err);
    void (*free_spare)(struct call_tensors *tensors); /* Or NULL. Memory that a library hoards. */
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
    bool missed_narrowly;
    bool reference_changes_inputs; /* As answer() has seen, in a format whose source hands them on.
                                    */
    bool has_fixed_inputs; /* Only seed_varies() changes them. The first of a sample knows it. */
};

/* How far a call's tensors lie from their first place: at most, and in the call after one at
 * shift_bytes. */
size_t call_tensors_shift_max(const struct profile *profile);
size_t call_tensors_shift_next(const struct profile *profile, size_t shift_bytes);

/* What each byte of an output holds before a call. */
uint8_t call_tensors_first_byte(const struct profile *profile, enum dtype dtype);

/* Memory of the device's, which the caller releases there. */
void *call_tensors_allocate(struct call_tensors *tensors, size_t size, struct error *err);

/* Code that reports a failure may only be passing on the device's, which says more. Returns -1. */
int call_tensors_find_cause(const struct call_tensors *tensors, struct error *err);

/* Refuses a solution for changing a read-only input. */
int call_tensors_reject_change(const struct call_tensors *tensors, const char *input,
                               struct error *err);
