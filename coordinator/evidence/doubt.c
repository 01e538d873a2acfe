#include "coordinator/evidence/doubt.h"

#include <string.h>

#include "coordinator/evidence/level.h"

const char *const trust_names[] = {"unproven", "lone", "earlier", "agreed", "claims", NULL};
const char *const doubt_kind_names[] = {"device", "worker", "problem", NULL};
const char *const doubt_cause_names[] = {"slower", "faster", "incorrect", "failed", NULL};

struct digest problem_key(const struct digest *problem, const struct digest *profile,
                          const char *product)
{
    AUTO_FREE char *text = xasprintf("%s %s %s", problem->text, profile->text, product);

    return digest_of(text, strlen(text));
}

static bool covers_problem(const struct doubt *doubt, const struct digest *key, int64_t package)
{
    return !doubt->lifted && doubt->kind == DOUBT_PROBLEM && digest_equal(&doubt->key, key) &&
           (doubt->package == 0 || doubt->package == package);
}

bool doubt_covers(const struct doubt *doubt, const struct evidence *rerun)
{
    if (doubt->lifted)
        return false;
    if (doubt->kind == DOUBT_DEVICE)
        return digest_equal(&doubt->key, &rerun->witness.device);
    if (doubt->kind == DOUBT_WORKER)
        return doubt->worker == rerun->witness.worker && rerun->verdict == VERDICT_FAILED;
    return covers_problem(doubt, &rerun->problem_key, rerun->package);
}

void doubts_mark(const struct doubts *doubts, struct evidence *rerun)
{
    rerun->doubted = rerun->problem_doubted = false;
    EACH (doubt, *doubts)
        if (doubt_covers(doubt, rerun))
            *(doubt->kind == DOUBT_PROBLEM ? &rerun->problem_doubted : &rerun->doubted) = true;
}

bool doubts_have_problem(const struct doubts *doubts, const struct digest *key, int64_t package)
{
    EACH (doubt, *doubts)
        if (covers_problem(doubt, key, package))
            return true;
    return false;
}
