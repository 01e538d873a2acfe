#include "coordinator/campaign/job_packer.h"

void draft_free(struct draft *draft)
{
    EACH (job, draft->jobs)
        free(job->cases.items);
    free(draft->lanes.items);
    free(draft->jobs.items);
    memo_free(&draft->lane_numbers);
    memo_free(&draft->filling);
}

/* Numbers in the memos count from 1. */
static size_t lane_for(struct draft *draft, const struct plan *plan)
{
    const void *const key[] = {plan->profile, plan->need.document};
    size_t *number = memo_at(&draft->lane_numbers, key, sizeof(key), sizeof(*number));

    if (*number == 0) {
        *LIST_ADD(&draft->lanes) = plan;
        *number = draft->lanes.count;
    }
    return *number - 1;
}

static bool has_room(const struct draft_job *job, const struct plan *plan)
{
    const struct case_list *cases = &plan->order.cases;
    const size_t samples = plan->profile->rounds * plan->profile->samples;
    size_t distinct = job->cases.count;

    EACH (index, *cases)
        distinct += !case_list_has(&job->cases, *index);
    return job->records < JOB_RECORDS_MAX && distinct <= JOB_CASES_MAX &&
           (job->record_cases + cases->count) * samples <= JOB_SAMPLES_MAX;
}

size_t draft_add(struct draft *draft, const struct plan *plan)
{
    const size_t lane = lane_for(draft, plan);
    const int64_t key[] = {(int64_t)lane, plan->package};
    size_t *number = memo_at(&draft->filling, key, sizeof(key), sizeof(*number));

    if (*number == 0 || !has_room(&draft->jobs.items[*number - 1], plan)) {
        *LIST_ADD(&draft->jobs) = (struct draft_job){lane, plan};
        *number = draft->jobs.count;
    }

    struct draft_job *job = &draft->jobs.items[*number - 1];
    case_list_merge(&job->cases, &plan->order.cases);
    job->records++;
    job->record_cases += plan->order.cases.count;
    return *number - 1;
}
