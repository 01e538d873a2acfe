/* A rerun as the commands read it. Each query fills the members that its table of fields names. */
#pragma once

#include "coordinator/evidence/doubt.h"
#include "coordinator/evidence/level.h"
#include "coordinator/store/fields.h"
#include "coordinator/store/states.h"

struct stored_rerun {
    int64_t id, attempt_id, job_id, package_id;
    const char *campaign;
    const char *run_digest, *name; /* These and the claim are its record's. */
    double claimed_ns;

    const char *worker, *owner, *device_name;
    const char *device_start; /* The first digits of its hash. */
    int64_t slot;
    struct witness witness;
    bool revoked, may_lack_sandbox; /* Its worker. */
    json_t *environment, *python, *profile_document;
    const char *python_name, *profile, *problem_digest;
    enum binding binding;

    const char *status, *reason;
    enum verdict verdict;
    int64_t trials;
    double measured_ns, low_ns, high_ns;
    const char *stored_at, *signing_key;
    const char *not_before, *not_after; /* It cannot have finished outside these. */
    struct buffer envelope;             /* For envelope_unpack(). */

    bool counted, valid;
    bool other_software;
    enum set_aside set_aside;
    int64_t doubt_id;
    enum trust trust; /* In its device. */
    enum lapse lapse;
    const char *lapsed_by, *lapsed_at, *lapse_reason; /* Of the act, if there was one. */
};

#define RERUN_FIELD(...) FIELD(stored_rerun, __VA_ARGS__)

struct stored_reruns {
    struct stored_rerun *items;
    size_t count;
};

/* Verifies and decodes its envelope. The caller frees `opened` either way. */
MUST_CHECK int stored_rerun_open(const struct stored_rerun *rerun, struct rerun *opened,
                                 struct error *err);
