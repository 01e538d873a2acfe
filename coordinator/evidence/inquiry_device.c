/* A device, or a worker, against the others that have rerun the same records. */
#include <math.h>

#include "coordinator/evidence/inquiry.h"

enum {
    SURE_RECORDS = 12, /* From so many on, a device is either proven or in doubt. */
    ALONE_ATTEMPTS_MIN = 3,
    ALONE_WINDOW = 8, /* The newest attempts, of which most must be alone. */
};

/* A device's distance from the others, in bands: ln(ratio) / ln(1 + band). A false claim is
 * verified only if it is off by less than this plus one band. tests/sim/levels measures them. */
#define CLEARLY_NEAR 0.6
#define NEAR 0.8
#define NEAR_ONCE_PROVEN 0.9 /* A proven device is asked about again and again. */
#define CLEARLY_FAR 1.1
#define CLAIMS_MARGIN 0.25 /* By which the better of two devices must be nearer to the claims. */

struct compared_peer {
    struct digest device;
    struct numbers distances;
};

struct device_comparison {
    LIST(struct compared_peer) peers;
    struct numbers own; /* Distances from the claims. */
    struct numbers theirs;
    struct numbers bands; /* As logarithms. */
    int records;
    int agreeing;
    double farthest;
};

static void comparison_free(struct device_comparison *comparison)
{
    EACH (peer, comparison->peers)
        numbers_free(&peer->distances);
    free(comparison->peers.items);
    numbers_free(&comparison->own);
    numbers_free(&comparison->theirs);
    numbers_free(&comparison->bands);
}

static bool is_sound(const struct evidence *rerun)
{
    return rerun->valid && !rerun->doubted;
}

static double distance(const struct evidence *rerun, double from_ns)
{
    return log(rerun->measured_ns / from_ns) / log1p(rerun->band);
}

static bool are_comparable(const struct evidence *a, const struct evidence *b)
{
    if (!is_sound(a) || !is_sound(b) || !verdict_is_timed(a->verdict) ||
        !verdict_is_timed(b->verdict) || digest_equal(&a->witness.device, &b->witness.device) ||
        !digest_equal(&a->problem_key, &b->problem_key))
        return false;
    /* Other software may explain a difference, and cannot explain away an agreement. */
    return a->other_software == b->other_software || fabs(distance(a, b->measured_ns)) <= NEAR;
}

bool inquiry_is_called_for(const struct evidence *a, const struct evidence *b)
{
    if (are_comparable(a, b))
        return fabs(distance(a, b->measured_ns)) > CLEARLY_NEAR;
    return (a->verdict == VERDICT_INCORRECT) != (b->verdict == VERDICT_INCORRECT);
}

static struct compared_peer *peer_of(struct device_comparison *comparison,
                                     const struct digest *device)
{
    EACH (peer, comparison->peers)
        if (digest_equal(&peer->device, device))
            return peer;

    struct compared_peer *peer = LIST_ADD(&comparison->peers);
    peer->device = *device;
    return peer;
}

static void name_rerun(struct inquiry_answer *answer, const struct evidence *rerun)
{
    EACH (id, answer->reruns)
        if (*id == rerun->id)
            return;
    *LIST_ADD(&answer->reruns) = rerun->id;
}

static void compare_record(const struct inquiry_record *record, const struct digest *device,
                           struct device_comparison *comparison, struct inquiry_answer *answer)
{
    double nearest = INFINITY;

    EACH (own, record->history.reruns) {
        EACH (other, record->history.reruns) {
            if (!digest_equal(&own->witness.device, device) || !are_comparable(own, other))
                continue;

            const double apart = distance(own, other->measured_ns);
            struct compared_peer *peer = peer_of(comparison, &other->witness.device);

            *LIST_ADD(&peer->distances) = apart;
            *LIST_ADD(&comparison->own) = distance(own, record->claimed_ns);
            *LIST_ADD(&comparison->theirs) = distance(other, record->claimed_ns);
            *LIST_ADD(&comparison->bands) = log1p(own->band);
            comparison->farthest = fmax(comparison->farthest, fabs(apart));
            nearest = fmin(nearest, fabs(apart));
            name_rerun(answer, own);
            name_rerun(answer, other);
        }
    }
    comparison->records += isfinite(nearest);
    comparison->agreeing += nearest <= CLEARLY_FAR;
}

/* Each peer has one voice. Of two peers that differ, one may be off, so the device's own voice
 * makes a third. */
static double distance_from_peers(const struct device_comparison *comparison)
{
    AUTO(numbers_free) struct numbers voices = {0};

    EACH (peer, comparison->peers)
        *LIST_ADD(&voices) = numbers_median(&peer->distances);
    if (voices.count == 2)
        *LIST_ADD(&voices) = 0;
    return numbers_median(&voices);
}

static enum conclusion ask_claims(const struct device_comparison *comparison)
{
    const double own = fabs(numbers_median(&comparison->own));
    const double theirs = fabs(numbers_median(&comparison->theirs));

    if (fmin(own, theirs) > 1 || fabs(own - theirs) < CLAIMS_MARGIN)
        return CONCLUSION_NONE;
    return own > theirs ? CONCLUSION_DOUBT : CONCLUSION_PEER_DOUBT;
}

static enum conclusion conclude(const struct device_comparison *comparison,
                                const struct device_question *question, double apart)
{
    const int records = comparison->records;
    const int peers = (int)comparison->peers.count;
    const bool sure = records >= SURE_RECORDS || question->exhausted;
    const bool all_heard = peers >= PROOF_PEERS || peers >= question->peers || question->exhausted;
    const bool fits_claims = fabs(numbers_median(&comparison->own)) <= CLEARLY_NEAR;
    const bool steady = 2 * comparison->agreeing > records;

    if (records < PROOF_RECORDS)
        return question->exhausted && records > 0 && comparison->farthest <= NEAR
                   ? CONCLUSION_AGREES
                   : CONCLUSION_NONE;
    if (!all_heard && !sure)
        return CONCLUSION_NONE;
    /* Each doubt moves the middle of those that are left. Without the claims as an anchor, a fleet
     * that leans one way would shed its best devices one by one. */
    if (apart <= (!sure ? CLEARLY_NEAR : peers > 1 && fits_claims ? CLEARLY_FAR : NEAR))
        return steady ? CONCLUSION_AGREES : CONCLUSION_NONE;
    if (apart <= (!sure ? CLEARLY_FAR : question->proven ? NEAR_ONCE_PROVEN : NEAR))
        return CONCLUSION_NONE;
    if (peers > 1)
        return CONCLUSION_DOUBT;
    /* A third device is a better judge than the claims, as long as one may still be heard. */
    if (!all_heard && records < INQUIRY_RECORDS_MAX)
        return CONCLUSION_NONE;

    const enum conclusion by_claims = ask_claims(comparison);
    /* Two that lie on either side of the claims are each only half as far from them. */
    return by_claims == CONCLUSION_NONE && apart <= CLEARLY_FAR && steady ? CONCLUSION_AGREES
                                                                          : by_claims;
}

/* Whose wrong outputs or failures are looked at: the device's, or with none the worker's. */
struct suspect {
    const struct digest *device;
    int64_t worker;
    enum verdict verdict;
};

struct compared_attempt {
    int64_t attempt;
    bool alone;
};

static bool is_suspects(const struct suspect *suspect, const struct evidence *rerun)
{
    return suspect->device ? digest_equal(&rerun->witness.device, suspect->device)
                           : rerun->witness.worker == suspect->worker;
}

static bool bears_on(const struct suspect *suspect, const struct evidence *rerun)
{
    return is_sound(rerun) &&
           (verdict_is_timed(rerun->verdict) || rerun->verdict == VERDICT_INCORRECT ||
            rerun->verdict == suspect->verdict);
}

static int newest_first(const void *left, const void *right)
{
    const struct compared_attempt *a = left;
    const struct compared_attempt *b = right;

    return a->attempt != b->attempt ? (a->attempt < b->attempt ? 1 : -1) : b->alone - a->alone;
}

/* How many of the suspect's newest attempts had the verdict where no other had it, or 0 if those
 * are too few. One crash can end all the records of an attempt, so attempts count and not records.
 */
static int count_alone(const struct inquiry_records *records, const struct suspect *suspect,
                       struct inquiry_answer *answer)
{
    LIST(struct compared_attempt) attempts = {0};
    int seen = 0;
    int alone = 0;

    EACH (record, *records) {
        int others = 0;
        int alike = 0;

        EACH (rerun, record->history.reruns) {
            const bool other = bears_on(suspect, rerun) && !is_suspects(suspect, rerun);

            others += other;
            alike += other && rerun->verdict == suspect->verdict;
        }
        EACH (rerun, record->history.reruns) {
            if (others == 0 || !bears_on(suspect, rerun))
                continue;
            name_rerun(answer, rerun);
            if (is_suspects(suspect, rerun))
                *LIST_ADD(&attempts) = (struct compared_attempt){
                    rerun->attempt, alike == 0 && rerun->verdict == suspect->verdict};
        }
    }
    if (attempts.count > 1)
        qsort(attempts.items, attempts.count, sizeof(*attempts.items), newest_first);
    EACH (entry, attempts) {
        if (seen < ALONE_WINDOW &&
            (entry == attempts.items || entry[-1].attempt != entry->attempt)) {
            seen++;
            alone += entry->alone;
        }
    }
    free(attempts.items);
    answer->records = seen;
    return alone >= ALONE_ATTEMPTS_MIN && 2 * alone > seen ? alone : 0;
}

struct inquiry_answer inquire_worker(const struct inquiry_records *records, int64_t worker)
{
    struct inquiry_answer answer = {.cause = CAUSE_FAILED};
    const int alone =
        count_alone(records, &(struct suspect){NULL, worker, VERDICT_FAILED}, &answer);

    if (alone > 0) {
        answer.conclusion = CONCLUSION_DOUBT;
        TEXT_FORMAT(answer.reason,
                    "%d of its last %d attempts that were compared failed on records that run on "
                    "other workers",
                    alone, answer.records);
    }
    return answer;
}

static void describe_distance(struct inquiry_answer *answer,
                              const struct device_comparison *comparison)
{
    const double bias =
        answer->conclusion == CONCLUSION_PEER_DOUBT ? 1 / (1 + answer->bias) - 1 : answer->bias;
    const char *way = bias > 0 ? "slower" : "faster";

    answer->cause = bias > 0 ? CAUSE_SLOWER : CAUSE_FASTER;
    if (comparison->peers.count > 1) {
        TEXT_FORMAT(answer->reason, "it reads %.1f%% %s than %zu other devices on %d records",
                    100 * fabs(bias), way, comparison->peers.count, comparison->records);
        return;
    }
    answer->peer = comparison->peers.items[0].device;
    TEXT_FORMAT(answer->reason,
                "it reads %.1f%% %s than another device on %d records, and the claims agree with "
                "that one",
                100 * fabs(bias), way, comparison->records);
}

struct inquiry_answer inquire_device(const struct inquiry_records *records,
                                     const struct device_question *question)
{
    AUTO(comparison_free) struct device_comparison comparison = {0};
    struct inquiry_answer wrong = {CONCLUSION_DOUBT, CAUSE_INCORRECT};
    struct inquiry_answer answer = {0};

    EACH (record, *records)
        compare_record(record, &question->device, &comparison, &answer);

    const double apart = distance_from_peers(&comparison);
    answer.bias = expm1(apart * numbers_median(&comparison.bands));
    answer.records = comparison.records;

    const int alone =
        count_alone(records, &(struct suspect){&question->device, 0, VERDICT_INCORRECT}, &wrong);
    if (alone > 0) {
        TEXT_FORMAT(wrong.reason,
                    "%d of its last %d attempts that were compared gave wrong outputs that no "
                    "other device gave",
                    alone, wrong.records);
        wrong.bias = answer.bias;
        wrong.records = answer.records;
        inquiry_answer_free(&answer);
        return wrong;
    }
    inquiry_answer_free(&wrong);
    answer.conclusion = conclude(&comparison, question, fabs(apart));
    if (answer.conclusion >= CONCLUSION_DOUBT && comparison.peers.count > 0)
        describe_distance(&answer, &comparison);
    return answer;
}
