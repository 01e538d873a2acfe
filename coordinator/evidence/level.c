#include "coordinator/evidence/level.h"

enum {
    FEW_RERUNS_MAX = 4,   /* Of a device's timed reruns of a record, so many each have their say. */
    RERUNS_PER_MARGIN = 8 /* For each so many, a side must lead by one more. */
};

const char *const level_names[] = {"reported", "reproducible", "verified", "replicated", NULL};
const char *const set_aside_names[] = {"doubted",         "other_software", "outweighed",
                                       "sandbox_refusal", "unproven",       NULL};

bool witness_equal(const struct witness *a, const struct witness *b)
{
    return a->worker == b->worker && a->owner == b->owner &&
           text_equal(a->host.text, b->host.text) && text_equal(a->device.text, b->device.text) &&
           text_equal(a->boot.text, b->boot.text);
}

bool witness_share_host(const struct witness *a, const struct witness *b)
{
    /* Under two salts, one host has two hashes. */
    return !digest_equal(&a->fleet, &b->fleet) || digest_equal(&a->host, &b->host) ||
           (*a->boot.text && digest_equal(&a->boot, &b->boot));
}

bool witness_share_owner(const struct witness *a, const struct witness *b)
{
    return a->owner && a->owner == b->owner;
}

bool witness_independent(const struct witness *a, const struct witness *b)
{
    return a->worker != b->worker && !witness_share_owner(a, b) && !witness_share_host(a, b) &&
           !digest_equal(&a->device, &b->device);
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

/* Near an edge of the band, a device that is asked often enough gives each verdict now and then.
 * tests/sim/votes measures the margin. */
static bool is_outweighed(const struct history *history, const struct evidence *rerun)
{
    const enum weight weight = verdict_weight(rerun->verdict);
    int timed = 0;
    int lead = 0; /* Of its side over the other. */

    if (history->reruns.count <= FEW_RERUNS_MAX ||
        (weight != WEIGHT_CONFIRMING && weight != WEIGHT_REFUTING))
        return false;
    EACH (other, history->reruns) {
        if (!other->valid || other->doubted || other->problem_doubted ||
            !verdict_is_timed(other->verdict) || other->other_software != rerun->other_software ||
            other->refused != rerun->refused ||
            !digest_equal(&other->witness.device, &rerun->witness.device))
            continue;
        timed++;
        if (other->verdict != VERDICT_INCONCLUSIVE)
            lead += verdict_weight(other->verdict) == weight ? 1 : -1;
    }
    return timed > FEW_RERUNS_MAX && lead <= timed / RERUNS_PER_MARGIN;
}

bool level_is_excused(const struct evidence *rerun)
{
    return rerun->refused &&
           (rerun->verdict == VERDICT_FAILED || verdict_weight(rerun->verdict) >= WEIGHT_REFUTING);
}

/* All that does not depend on other devices. */
static enum set_aside set_aside_alone(const struct history *history, const struct evidence *rerun)
{
    if (rerun->doubted || rerun->problem_doubted)
        return ASIDE_DOUBTED;
    if (rerun->other_software && verdict_weight(rerun->verdict) == WEIGHT_REFUTING)
        return ASIDE_OTHER_SOFTWARE;
    if (is_outweighed(history, rerun))
        return ASIDE_OUTWEIGHED;
    return rerun->refused && verdict_weight(rerun->verdict) >= WEIGHT_REFUTING
               ? ASIDE_SANDBOX_REFUSAL
               : ASIDE_NONE;
}

enum set_aside level_set_aside(const struct history *history, const struct evidence *rerun)
{
    const enum set_aside alone = set_aside_alone(history, rerun);

    if (!rerun->valid)
        return ASIDE_NONE;
    if (alone != ASIDE_NONE || !rerun->unproven || verdict_weight(rerun->verdict) == WEIGHT_NOTHING)
        return alone;

    /* What ails a host ails all its devices, so a neighbour's word yields to another host's. */
    bool neighbour_agrees = false;
    bool other_host_differs = false;
    EACH (other, history->reruns) {
        if (!other->valid || verdict_weight(other->verdict) == WEIGHT_NOTHING ||
            digest_equal(&other->witness.device, &rerun->witness.device) ||
            set_aside_alone(history, other) != ASIDE_NONE)
            continue;
        if (witness_share_host(&other->witness, &rerun->witness))
            neighbour_agrees |= other->verdict == rerun->verdict;
        else if (other->verdict == rerun->verdict)
            return ASIDE_NONE;
        else
            other_host_differs = true;
    }
    return neighbour_agrees && !other_host_differs ? ASIDE_NONE : ASIDE_UNPROVEN;
}

enum weight level_weight(const struct history *history, const struct evidence *rerun)
{
    return rerun->valid && level_set_aside(history, rerun) == ASIDE_NONE
               ? verdict_weight(rerun->verdict)
               : WEIGHT_NOTHING;
}

enum weight level_excused_weight(const struct history *history)
{
    enum weight gravest = WEIGHT_NOTHING;

    EACH (rerun, history->reruns)
        if (rerun->refused && !rerun->unproven && verdict_weight(rerun->verdict) > gravest &&
            level_set_aside(history, rerun) == ASIDE_SANDBOX_REFUSAL)
            gravest = verdict_weight(rerun->verdict);
    return gravest;
}

bool level_contradicts_refused(const struct history *history)
{
    bool refused = false;
    bool refuted = false;

    EACH (rerun, history->reruns)
        refused |= rerun->refused && level_weight(history, rerun) == WEIGHT_CONFIRMING;
    EACH (rerun, history->reruns)
        refuted |= refused && level_weight(history, rerun) == WEIGHT_REFUTING;
    return refuted;
}

static void count(struct standing *standing, enum weight weight)
{
    standing->confirming += weight == WEIGHT_CONFIRMING;
    standing->refuting += weight == WEIGHT_REFUTING;
    standing->vetoes += weight == WEIGHT_VETO;
}

static bool verifies(const struct standing *standing)
{
    return !level_is_ruled_out(standing) && level_matches_wanted(standing) == 0;
}

struct standing level_vote(const struct history *history, const struct digest *device)
{
    struct standing own = {0};

    EACH (rerun, history->reruns)
        if (digest_equal(&rerun->witness.device, device))
            count(&own, level_weight(history, rerun));
    own.level = verifies(&own) ? LEVEL_VERIFIED : LEVEL_REPORTED;
    return own;
}

bool level_confirms(const struct history *history, const struct evidence *rerun)
{
    return level_weight(history, rerun) == WEIGHT_CONFIRMING &&
           level_vote(history, &rerun->witness.device).level == LEVEL_VERIFIED;
}

static bool is_valid_match(const struct history *history, const struct evidence *rerun)
{
    (void)history;
    return rerun->valid && rerun->verdict == VERDICT_MATCH;
}

static bool has_independent_pair(const struct history *history,
                                 bool (*confirms)(const struct history *, const struct evidence *))
{
    LIST(const struct witness *) confirmers = {0};
    bool found = false;

    EACH (rerun, history->reruns) {
        if (found || !confirms(history, rerun))
            continue;
        EACH (other, confirmers)
            found |= witness_independent(&rerun->witness, *other);
        *LIST_ADD(&confirmers) = &rerun->witness;
    }
    free(confirmers.items);
    return found;
}

/* Gives counted votes their level. */
static void set_level(struct standing *standing, const struct history *history,
                      bool (*confirms)(const struct history *, const struct evidence *))
{
    standing->level = history->reproducible ? LEVEL_REPRODUCIBLE : LEVEL_REPORTED;
    if (!verifies(standing))
        return;
    standing->independent =
        standing->confirming > 1 && has_independent_pair(history, confirms) ? 2 : 1;
    standing->level = standing->independent > 1 ? LEVEL_REPLICATED : LEVEL_VERIFIED;
}

static bool is_first_of_its_device(const struct history *history, const struct evidence *rerun)
{
    const struct evidence *first = history->reruns.items;

    while (!digest_equal(&first->witness.device, &rerun->witness.device))
        first++;
    return first == rerun;
}

static struct standing count_votes(const struct history *history)
{
    struct standing standing = {0};

    EACH (rerun, history->reruns) {
        if (!is_first_of_its_device(history, rerun))
            continue;

        const struct standing own = level_vote(history, &rerun->witness.device);
        standing.confirming += own.level == LEVEL_VERIFIED;
        standing.refuting += own.level != LEVEL_VERIFIED && own.refuting > 0;
        standing.vetoes += own.vetoes;
    }
    set_level(&standing, history, level_confirms);
    standing.disputed = level_is_ruled_out(&standing) || standing.refuting > standing.confirming;
    return standing;
}

/* The refusal may have been harmless, so setting bad news aside must not be what raises a level.
 * After a miss in either sandbox, it rests on the reruns that had no refusal. After a wrong output
 * it rests on none, since a racy kernel passes now and then in any sandbox. */
struct standing level_derive(const struct history *history)
{
    const enum weight excused = level_excused_weight(history);
    struct standing standing = count_votes(history);
    struct history rest = {history->reproducible};

    if (excused == WEIGHT_NOTHING && !level_contradicts_refused(history))
        return standing;
    EACH (rerun, history->reruns) {
        if (excused == WEIGHT_VETO || rerun->refused ||
            level_weight(history, rerun) == WEIGHT_NOTHING)
            continue;

        struct evidence *counted = LIST_ADD(&rest.reruns);
        *counted = *rerun;
        counted->unproven = false;
    }

    const struct standing upheld = count_votes(&rest);
    free(rest.reruns.items);
    standing.level = upheld.level;
    standing.independent = upheld.independent;
    return standing;
}

struct standing level_derive_by_first_rules(const struct history *history)
{
    struct standing standing = {0};

    EACH (rerun, history->reruns)
        if (rerun->valid)
            count(&standing, verdict_weight(rerun->verdict));
    set_level(&standing, history, is_valid_match);
    standing.disputed = !verifies(&standing) && standing.refuting + standing.vetoes > 0;
    return standing;
}
