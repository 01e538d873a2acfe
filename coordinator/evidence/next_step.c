#include "coordinator/evidence/next_step.h"

const char *const next_step_names[] = {"target",          "vetoed",  "refuted",  "failed",
                                       "exhausted",       "doubted", "unproven", "other_software",
                                       "sandbox_refusal", "rerun",   NULL};

/* What a record's reruns have said so far, counted or not. */
struct heard {
    int spent;       /* By the campaign. */
    int refutations; /* That count. */
    bool failed;     /* In the campaign, since its last retry. */
    bool failed_twice;
    bool other_software; /* In the campaign, a refutation was set aside for that. */
    bool excused;        /* In any campaign. */
    bool timed_unrefused;
    struct digest unproven;
    struct exclusion all;     /* Each device that has an opinion, and each worker that failed. */
    struct exclusion asked;   /* By a paired campaign. */
    struct exclusion settled; /* Of those, the ones whose vote another rerun could not change. */
};

bool outlook_any_slot(const void *context, const struct next *next)
{
    (void)context, (void)next;
    return true;
}

void exclusion_add_device(struct exclusion *exclusion, const struct digest *device)
{
    size_t i = 0;

    while (i < EXCLUDED_MAX && *exclusion->devices[i].text &&
           !digest_equal(&exclusion->devices[i], device))
        i++;
    if (i < EXCLUDED_MAX)
        exclusion->devices[i] = *device;
}

void exclusion_add_worker(struct exclusion *exclusion, int64_t worker)
{
    size_t i = 0;

    while (i < EXCLUDED_MAX && exclusion->workers[i] && exclusion->workers[i] != worker)
        i++;
    if (i < EXCLUDED_MAX)
        exclusion->workers[i] = worker;
}

bool exclusion_has(const struct exclusion *exclusion, int64_t worker, const struct digest *device)
{
    for (size_t i = 0; i < EXCLUDED_MAX; i++)
        if (exclusion->workers[i] == worker ||
            (*exclusion->devices[i].text && digest_equal(&exclusion->devices[i], device)))
            return true;
    return false;
}

bool exclusion_is_empty(const struct exclusion *exclusion)
{
    return !exclusion->workers[0] && !*exclusion->devices[0].text;
}

bool next_allows_slot(const struct next *next, int64_t worker, const struct digest *device,
                      const struct need *need, const struct slot_info *slot)
{
    return !exclusion_has(&next->exclusion, worker, device) &&
           !(next->right_software && need_has_other_software(need, slot)) &&
           !(next->shuns_landlock && slot->has_landlock) &&
           need_meets_environment(need, slot, &next->environment);
}

static void hear_failure(struct heard *heard, const struct evidence *rerun, int64_t campaign,
                         int64_t *failed_on)
{
    exclusion_add_worker(&heard->all, rerun->witness.worker);
    exclusion_add_worker(&heard->settled, rerun->witness.worker);
    if (rerun->campaign != campaign || rerun->retried)
        return;
    heard->failed_twice |= heard->failed && *failed_on != rerun->witness.worker;
    heard->failed = true;
    *failed_on = rerun->witness.worker;
}

static void hear_opinion(struct heard *heard, const struct history *history,
                         const struct evidence *rerun)
{
    const struct standing own = level_vote(history, &rerun->witness.device);

    exclusion_add_device(&heard->all, &rerun->witness.device);
    if (level_set_aside(history, rerun) == ASIDE_UNPROVEN)
        heard->unproven = rerun->witness.device;
    heard->refutations += level_weight(history, rerun) == WEIGHT_REFUTING;
    if (level_matches_wanted(&own) == 0)
        exclusion_add_device(&heard->settled, &rerun->witness.device);
}

/* However many rounds a device has run, they count as one rerun, and more there would add nothing.
 */
static void hear_rounds(struct heard *heard, const struct evidence *rerun)
{
    heard->spent += !exclusion_has(&heard->asked, -1, &rerun->witness.device);
    exclusion_add_device(&heard->asked, &rerun->witness.device);
    if (rerun->valid)
        exclusion_add_device(&heard->all, &rerun->witness.device);
}

/* Not each record of a paired campaign has: it may lack a rival, or have left them early. */
static bool has_had_rounds(const struct history *history, int64_t campaign)
{
    EACH (rerun, history->reruns) {
        int there = 0;

        EACH (other, history->reruns)
            there += other->campaign == campaign &&
                     digest_equal(&other->witness.device, &rerun->witness.device);
        if (there >= CAMPAIGN_RERUNS_MAX)
            return true;
    }
    return false;
}

static struct heard hear(const struct history *history, const struct outlook *outlook)
{
    const int64_t campaign = outlook->campaign;
    const bool paired = outlook->paired && has_had_rounds(history, campaign);
    struct heard heard = {.excused = level_contradicts_refused(history)};
    int64_t failed_on = 0;

    EACH (rerun, history->reruns) {
        /* A record does not pay for our own faults. */
        if (rerun->doubted || rerun->problem_doubted || rerun->outdated)
            continue;
        if (rerun->campaign == campaign && paired)
            hear_rounds(&heard, rerun);
        else
            heard.spent += rerun->campaign == campaign;
        if (!rerun->valid)
            continue;
        heard.timed_unrefused |= !rerun->refused && verdict_is_timed(rerun->verdict);
        if (level_set_aside(history, rerun) == ASIDE_SANDBOX_REFUSAL ||
            (rerun->refused && rerun->verdict == VERDICT_FAILED))
            heard.excused = true;
        else if (rerun->verdict == VERDICT_FAILED)
            hear_failure(&heard, rerun, campaign, &failed_on);
        else if (level_set_aside(history, rerun) == ASIDE_OTHER_SOFTWARE)
            heard.other_software |= rerun->campaign == campaign;
        else if (verdict_weight(rerun->verdict) != WEIGHT_NOTHING)
            hear_opinion(&heard, history, rerun);
    }
    return heard;
}

static bool has_slot(const struct outlook *outlook, const struct next *next)
{
    return outlook->has_slot && outlook->has_slot(outlook->context, next);
}

/* The first rerun of those that make the record verified. */
static struct witness first_confirmer(const struct history *history)
{
    EACH (rerun, history->reruns)
        if (level_confirms(history, rerun))
            return rerun->witness;
    return (struct witness){0};
}

/* When every device that could rerun the record has had its say, or has failed. */
static struct next without_another_device(const struct heard *heard, const struct outlook *outlook,
                                          struct next next)
{
    const bool several = *heard->all.devices[1].text;

    /* It waits for the device's proof, or for another device; so does one that is to be replicated.
     */
    if (*heard->unproven.text)
        return several && !next.unlike.worker ? (struct next){STEP_UNPROVEN} : next;
    if (heard->refutations > 1)
        return (struct next){STEP_REFUTED};
    if (heard->failed && (next.unlike.worker || !*heard->all.devices[0].text))
        return (struct next){STEP_FAILED};
    if (!exclusion_is_empty(&heard->asked) && !next.unlike.worker)
        return (struct next){heard->failed ? STEP_FAILED : STEP_EXHAUSTED};
    next.exclusion = heard->settled;
    if (!has_slot(outlook, &next))
        next.exclusion = (struct exclusion){0};
    return next;
}

/* After a wrong output, a rerun in another sandbox can only tell whether that is a veto. */
static bool is_refused_for_good(const struct history *history, const struct heard *heard,
                                const struct outlook *outlook, struct next next)
{
    next.exclusion = (struct exclusion){0};
    return (heard->timed_unrefused && level_excused_weight(history) == WEIGHT_VETO) ||
           !has_slot(outlook, &next);
}

struct next next_step_of(const struct history *history, const struct outlook *outlook)
{
    const struct standing standing = level_derive(history);

    if (standing.level >= outlook->target)
        return (struct next){STEP_TARGET};
    if (outlook->problem_doubted)
        return (struct next){STEP_DOUBTED};

    const struct heard heard = hear(history, outlook);
    const bool spent = heard.spent >= CAMPAIGN_RERUNS_MAX;
    struct next next = {STEP_RERUN, .exclusion = heard.all, .unproven = heard.unproven,
                        .environment = outlook->environment, .shuns_landlock = heard.excused};

    if (standing.level == LEVEL_VERIFIED)
        next.unlike = first_confirmer(history);
    else
        next.repeats = !exclusion_is_empty(&heard.all);
    /* The veto stands whatever the second device finds. That only tells whether the first is well.
     */
    if (standing.vetoes > 0)
        return !*heard.all.devices[1].text && !spent && has_slot(outlook, &next)
                   ? next
                   : (struct next){STEP_VETOED};
    if (level_is_ruled_out(&standing))
        return (struct next){STEP_REFUTED};
    if (heard.excused && heard.refutations < 2 &&
        is_refused_for_good(history, &heard, outlook, next))
        return (struct next){STEP_SANDBOX_REFUSAL};
    if (heard.failed_twice || (heard.failed && spent))
        return (struct next){STEP_FAILED};
    if (spent)
        return (struct next){heard.refutations > 1 ? STEP_REFUTED : STEP_EXHAUSTED};
    next.right_software = heard.other_software;
    if (heard.other_software)
        return has_slot(outlook, &next) ? next : (struct next){STEP_OTHER_SOFTWARE};
    if (exclusion_is_empty(&heard.all) || has_slot(outlook, &next))
        return next;
    return without_another_device(&heard, outlook, next);
}
