#include "coordinator/evidence/level.h"

const char *const level_names[] = {"reported", "reproducible", "verified", "replicated", NULL};
const char *const next_step_names[] = {"target",    "vetoed", "refuted", "failed",
                                       "exhausted", "rerun",  NULL};

bool witness_equal(const struct witness *a, const struct witness *b)
{
    return a->worker == b->worker && text_equal(a->host.text, b->host.text) &&
           text_equal(a->device.text, b->device.text) && text_equal(a->boot.text, b->boot.text);
}

bool witness_share_host(const struct witness *a, const struct witness *b)
{
    /* Under two salts, one host has two hashes. */
    return !digest_equal(&a->fleet, &b->fleet) || digest_equal(&a->host, &b->host) ||
           (*a->boot.text && digest_equal(&a->boot, &b->boot));
}

bool witness_independent(const struct witness *a, const struct witness *b)
{
    return a->worker != b->worker && !witness_share_host(a, b) &&
           !digest_equal(&a->device, &b->device);
}

static enum weight weight_of(const struct evidence *rerun)
{
    return rerun->valid ? verdict_weight(rerun->verdict) : WEIGHT_NOTHING;
}

static bool has_independent_pair(const struct history *history)
{
    EACH (a, history->reruns)
        EACH (b, history->reruns)
            if (weight_of(a) == WEIGHT_CONFIRMING && weight_of(b) == WEIGHT_CONFIRMING &&
                witness_independent(&a->witness, &b->witness))
                return true;
    return false;
}

bool level_is_reproducible(const json_t *run, const json_t *implementation)
{
    return manifest_has_raw_evidence(run) &&
           (json_doc_at(implementation, "source") ||
            json_doc_at(implementation, "projectRevision.repository"));
}

bool level_is_ruled_out(const struct standing *standing)
{
    return standing->vetoes > 0 || standing->refuting > 1;
}

int level_matches_wanted(const struct standing *standing)
{
    const int lead = standing->confirming - standing->refuting;

    return lead > 0 || level_is_ruled_out(standing) ? 0 : 1 - lead;
}

struct standing level_derive(const struct history *history)
{
    struct standing standing = {history->reproducible ? LEVEL_REPRODUCIBLE : LEVEL_REPORTED};

    EACH (rerun, history->reruns) {
        standing.confirming += weight_of(rerun) == WEIGHT_CONFIRMING;
        standing.refuting += weight_of(rerun) == WEIGHT_REFUTING;
        standing.vetoes += weight_of(rerun) == WEIGHT_VETO;
    }
    if (!level_is_ruled_out(&standing) && level_matches_wanted(&standing) == 0) {
        standing.independent = has_independent_pair(history) ? 2 : 1;
        standing.level = standing.independent > 1 ? LEVEL_REPLICATED : LEVEL_VERIFIED;
    } else {
        standing.disputed = standing.refuting > 0 || standing.vetoes > 0;
    }
    return standing;
}

enum next_step level_next_step(const struct history *history, int64_t campaign, enum level target,
                               struct witness *unlike)
{
    const struct standing standing = level_derive(history);
    int spent = 0;

    *unlike = (struct witness){0};
    if (standing.level >= target)
        return STEP_TARGET;
    /* No rerun is then paid for, whichever campaign found that. */
    if (level_is_ruled_out(&standing))
        return standing.vetoes > 0 ? STEP_VETOED : STEP_REFUTED;
    EACH (rerun, history->reruns) {
        if (rerun->campaign == campaign && rerun->valid && !rerun->retried &&
            rerun->verdict == VERDICT_FAILED)
            return STEP_FAILED;
        spent += rerun->campaign == campaign;
        if (standing.level == LEVEL_VERIFIED && !unlike->worker &&
            weight_of(rerun) == WEIGHT_CONFIRMING)
            *unlike = rerun->witness;
    }
    return spent < CAMPAIGN_RERUNS_MAX ? STEP_RERUN : STEP_EXHAUSTED;
}
