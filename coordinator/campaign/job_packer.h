/* Packs records into jobs, and jobs into lanes. */
#pragma once

#include "coordinator/campaign/plan.h"

struct packed_job {
    size_t lane;
    const struct plan *first; /* All its records have this one's package. */
    size_t records;
    size_t record_cases;
    struct case_list cases; /* Without repeats. */
};

/* Empty when zeroed. It borrows the plans, which come from one catalog. */
struct job_packer {
    LIST(const struct plan *) lanes; /* For each, a plan with its profile and need. */
    LIST(struct packed_job) jobs;
    struct memo lane_numbers;
    struct memo filling;
};

/* Takes a runnable plan, and returns the index of its job. */
size_t job_packer_add(struct job_packer *packer, const struct plan *plan);
void job_packer_free(struct job_packer *packer);
