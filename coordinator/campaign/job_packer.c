#include "coordinator/campaign/job_packer.h"

void job_packer_free(struct job_packer *packer)
{
    EACH (job, packer->jobs)
        free(job->cases.items);
    free(packer->lanes.items);
    free(packer->jobs.items);
    memo_free(&packer->lane_numbers);
    memo_free(&packer->filling);
}

/* Numbers in the memos count from 1. */
static size_t lane_for(struct job_packer *packer, const struct plan *plan)
{
    const void *const key[] = {plan->profile, plan->need.document, plan->only_in};
    size_t *number = memo_at(&packer->lane_numbers, key, sizeof(key), sizeof(*number));

    if (*number == 0) {
        *LIST_ADD(&packer->lanes) = plan;
        *number = packer->lanes.count;
    }
    return *number - 1;
}

static bool has_room(const struct packed_job *job, const struct plan *plan)
{
    const struct case_list *cases = &plan->order.cases;
    const size_t samples = plan->profile->rounds * plan->profile->samples;
    size_t distinct = job->cases.count;

    EACH (index, *cases)
        distinct += !case_list_has(&job->cases, *index);
    return job->records < JOB_RECORDS_MAX && distinct <= JOB_CASES_MAX &&
           (job->record_cases + cases->count) * samples <= JOB_SAMPLES_MAX;
}

size_t job_packer_add(struct job_packer *packer, const struct plan *plan)
{
    const size_t lane = lane_for(packer, plan);
    const int64_t key[] = {(int64_t)lane, plan->package};
    size_t *number = memo_at(&packer->filling, key, sizeof(key), sizeof(*number));

    if (*number == 0 || !has_room(&packer->jobs.items[*number - 1], plan)) {
        *LIST_ADD(&packer->jobs) = (struct packed_job){lane, plan};
        *number = packer->jobs.count;
    }

    struct packed_job *job = &packer->jobs.items[*number - 1];
    case_list_merge(&job->cases, &plan->order.cases);
    job->records++;
    job->record_cases += plan->order.cases.count;
    return *number - 1;
}
