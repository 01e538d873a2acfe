/* The calls of a solution for one case, each prepared, timed and watched in the same way.
 *
 * A step that finds the package wrong sets *status, and then fails like any other. */
#pragma once

#include "common/profile/sampling.h"
#include "worker/trial/check/case_check.h"
#include "worker/trial/seed.h"

/* What a solution remembers by the identity of its arguments. */
enum recall {
    RECALL_NONE,   /* Nothing of their values, as far as is known. */
    RECALL_SOME,   /* Something of their values; or that cannot be tried. */
    RECALL_RESULT, /* It gave the answer to the old values. */
};

struct sampler {
    const struct bench *bench;
    const struct problem_case *resolved;
    enum run_status *status;
    LIST(struct call_tensors *) tensors; /* One for each call of a sample. */
    int64_t fastest_ns;                  /* Of the sample whose outputs are kept; 0 when none is. */
    uint64_t fastest_seed;
    bool untraced;    /* By events, the latest sample took far longer than its span. */
    int64_t bound_ns; /* What those events read. */
    int64_t held_ns;  /* What they read around the latest held call; else 0. */
    uint64_t staged_seed;
    enum recall recall;
    struct case_check check;
    uint64_t checked_seed; /* Of the latest check. */
    bool exhibits;         /* Timed calls that are checked may become the exhibit. */
    int64_t exhibit_ns;    /* The time of the one that has; 0 until then. */
    struct buffer exhibit;
    bool has_side_streams; /* An audit has seen work on another stream. */
    bool has_called;
    struct phases phases;
};

/* How one sample is taken. */
struct take {
    uint64_t seed;
    bool counts;

    /* The GPU is held so long first. Events then read the calls' work on the GPU, and not the time
     * that the host took to queue it. */
    int64_t hold_ns;
};

/* The first three members are set. The caller closes it either way. */
MUST_CHECK int sampler_open(struct sampler *sampler, struct error *err);
void sampler_close(struct sampler *sampler);

/* Makes a sample's calls one at a time, on a new seed and under audit, and checks each. */
MUST_CHECK int sampler_check(struct sampler *sampler, uint64_t seed, struct error *err);

/* Makes the inputs of a later sample now, so that nothing slow comes just before it. */
MUST_CHECK int sampler_foresee(struct sampler *sampler, uint64_t seed, struct error *err);

/* Takes a sample, as the time of one call. Of those that count, the fastest one's outputs are kept
 * for sampler_check_fastest(): a call that skips its work is a fast one. */
MUST_CHECK int sampler_take(struct sampler *sampler, const struct take *take, int64_t *sample_ns,
                            struct error *err);
MUST_CHECK int sampler_check_fastest(struct sampler *sampler, struct error *err);

/* Whether the solution is given objects that last from call to call, and may yet be tried with new
 * values behind them. */
bool sampler_can_change_quietly(const struct sampler *sampler);

/* Takes a sample on a new seed in that way, and checks it at once. A wrong output is no failure,
 * since the solution was not told: it sets `recall`, and the sample is then worth nothing. */
MUST_CHECK int sampler_take_quietly(struct sampler *sampler, const struct take *take,
                                    int64_t *sample_ns, struct error *err);

/* Makes that many calls on the inputs of the last, neither timed nor checked. */
MUST_CHECK int sampler_lead_in(struct sampler *sampler, size_t calls, struct error *err);

/* Queues a warm-up and at least one sample, with no wait between calls. Inputs are filled once, and
 * a call may work in them, so no output is checked. */
MUST_CHECK int sampler_burst(struct sampler *sampler, uint64_t seed,
                             const struct sampling_plan *plan, double *samples_ns,
                             struct error *err);

/* Takes a sample from a graph of that many calls, and checks one of them, chosen in secret. */
MUST_CHECK int sampler_replay(struct sampler *sampler, uint64_t seed, size_t calls,
                              int64_t *sample_ns, struct error *err);
