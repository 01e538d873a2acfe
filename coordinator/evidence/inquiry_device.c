/* A device, or a worker, against the others that have rerun the same records. */
#include <math.h>

#include "coordinator/evidence/inquiry.h"

enum {
    SURE_RECORDS = 12,       /* From so many on, a device is either proven or in doubt. */
    RERUNS_COMPARED_MAX = 3, /* Of one record on one device. */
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
    const struct witness *witness;
    bool is_neighbour; /* On the device's own host. */
    struct numbers distances;
    struct numbers from_claims;
};

struct device_comparison {
    LIST(struct compared_peer) peers;
    struct numbers own;   /* Distances from the claims. */
    struct numbers bands; /* As logarithms. */
    int records;
    int agreeing;
    double farthest;
    int judges; /* Voices that are independent of each other. */
};

static void comparison_free(struct device_comparison *comparison)
{
    EACH (peer, comparison->peers) {
        numbers_free(&peer->distances);
        numbers_free(&peer->from_claims);
    }
    free(comparison->peers.items);
    numbers_free(&comparison->own);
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

static bool ran_alike(const struct evidence *a, const struct evidence *b)
{
    return a->other_software == b->other_software && a->refused == b->refused;
}

static bool are_comparable(const struct evidence *a, const struct evidence *b)
{
    if (!is_sound(a) || !is_sound(b) || !verdict_is_timed(a->verdict) ||
        !verdict_is_timed(b->verdict) || digest_equal(&a->witness.device, &b->witness.device) ||
        !digest_equal(&a->problem_key, &b->problem_key))
        return false;
    /* Other conditions may explain a difference, and cannot explain away an agreement. */
    return ran_alike(a, b) || fabs(distance(a, b->measured_ns)) <= NEAR;
}

bool inquiry_is_called_for(const struct evidence *a, const struct evidence *b)
{
    if (are_comparable(a, b))
        return fabs(distance(a, b->measured_ns)) > CLEARLY_NEAR;
    return (a->verdict == VERDICT_INCORRECT) != (b->verdict == VERDICT_INCORRECT);
}

static struct compared_peer *peer_of(struct device_comparison *comparison,
                                     const struct witness *witness)
{
    EACH (peer, comparison->peers)
        if (digest_equal(&peer->witness->device, &witness->device))
            return peer;

    struct compared_peer *peer = LIST_ADD(&comparison->peers);
    peer->witness = witness;
    return peer;
}

static void name_rerun(struct inquiry_answer *answer, const struct evidence *rerun)
{
    EACH (id, answer->reruns)
        if (*id == rerun->id)
            return;
    *LIST_ADD(&answer->reruns) = rerun->id;
}

/* Of many reruns on one device only the middle one does, or a single paired record would outvote
 * all the others. */
static bool stands_for_its_device(const struct history *history, const struct evidence *rerun)
{
    int alike = 0;
    int faster = 0;

    EACH (other, history->reruns) {
        if (!is_sound(other) || !verdict_is_timed(other->verdict) || !ran_alike(other, rerun) ||
            !digest_equal(&other->witness.device, &rerun->witness.device) ||
            !digest_equal(&other->problem_key, &rerun->problem_key))
            continue;
        alike++;
        faster += other->measured_ns < rerun->measured_ns ||
                  (other->measured_ns == rerun->measured_ns && other->id < rerun->id);
    }
    return alike <= RERUNS_COMPARED_MAX || faster == alike / 2;
}

static void compare_record(const struct inquiry_record *record, const struct digest *device,
                           struct device_comparison *comparison, struct inquiry_answer *answer)
{
    LIST(const struct evidence *) standing = {0};
    double nearest = INFINITY;

    EACH (rerun, record->history.reruns)
        if (stands_for_its_device(&record->history, rerun))
            *LIST_ADD(&standing) = rerun;
    EACH (first, standing) {
        EACH (second, standing) {
            const struct evidence *own = *first;
            const struct evidence *other = *second;

            if (!digest_equal(&own->witness.device, device) || !are_comparable(own, other))
                continue;

            const double apart = distance(own, other->measured_ns);
            struct compared_peer *peer = peer_of(comparison, &other->witness);

            peer->is_neighbour |= witness_share_host(&own->witness, &other->witness);
            *LIST_ADD(&peer->distances) = apart;
            *LIST_ADD(&comparison->own) = distance(own, record->claimed_ns);
            *LIST_ADD(&peer->from_claims) = distance(other, record->claimed_ns);
            *LIST_ADD(&comparison->bands) = log1p(own->band);
            comparison->farthest = fmax(comparison->farthest, fabs(apart));
            nearest = fmin(nearest, fabs(apart));
            name_rerun(answer, own);
            name_rerun(answer, other);
        }
    }
    free(standing.items);
    comparison->records += isfinite(nearest);
    comparison->agreeing += nearest <= CLEARLY_FAR;
}

/* Of two voices that differ, one may be off, so the device's own makes a third. */
static double middle_of(struct numbers *voices)
{
    if (voices->count == 2)
        *LIST_ADD(voices) = 0;
    return numbers_median(voices);
}

static bool are_on_one_host(const struct compared_peer *a, const struct compared_peer *b)
{
    return a->is_neighbour == b->is_neighbour &&
           (a->is_neighbour || witness_share_host(a->witness, b->witness));
}

/* Of the peers on that one's host. False unless it is the first of them. */
static bool hear_host(const struct device_comparison *comparison, const struct compared_peer *first,
                      double *voice)
{
    AUTO(numbers_free) struct numbers voices = {0};

    EACH (peer, comparison->peers) {
        if (!are_on_one_host(peer, first))
            continue;
        if (peer < first)
            return false;
        *LIST_ADD(&voices) = numbers_median(&peer->distances);
    }
    *voice = middle_of(&voices);
    return true;
}

/* What ails a host ails all its devices, so each other host has one voice. The device's neighbours
 * judge it where there is no other host, or by siding with the only one. */
static double distance_from_peers(struct device_comparison *comparison)
{
    AUTO(numbers_free) struct numbers hosts = {0};
    double neighbours = 0;
    double voice;

    EACH (peer, comparison->peers) {
        if (!hear_host(comparison, peer, &voice))
            continue;
        if (peer->is_neighbour)
            neighbours = voice;
        else
            *LIST_ADD(&hosts) = voice;
    }
    comparison->judges = (int)(hosts.count ?: comparison->peers.count);
    if (hosts.count == 0)
        return neighbours;

    const double apart = middle_of(&hosts);
    comparison->judges += fabs(neighbours) > NEAR && neighbours * apart > 0;
    return apart;
}

/* Where half of a few claims are false, a median alone could side with the device that is off. */
static bool mostly_match(const struct numbers *from_claims)
{
    size_t matches = 0;

    EACH (from_claim, *from_claims)
        matches += fabs(*from_claim) <= 1;
    return 3 * matches >= 2 * from_claims->count;
}

/* Of several devices that are off together, each is doubted when its own turn comes. */
static enum conclusion ask_claims(const struct device_comparison *comparison)
{
    AUTO(numbers_free) struct numbers peers = {0};

    EACH (peer, comparison->peers)
        if (!peer->is_neighbour || comparison->peers.count == 1)
            EACH (from_claim, peer->from_claims)
                *LIST_ADD(&peers) = *from_claim;

    const double own = fabs(numbers_median(&comparison->own));
    const double theirs = fabs(numbers_median(&peers));
    if (fabs(own - theirs) < CLAIMS_MARGIN ||
        !mostly_match(own > theirs ? &peers : &comparison->own))
        return CONCLUSION_NONE;
    if (own > theirs)
        return CONCLUSION_DOUBT;
    return comparison->peers.count == 1 ? CONCLUSION_PEER_DOUBT : CONCLUSION_NONE;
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
    if (comparison->judges > 1)
        return CONCLUSION_DOUBT;
    /* A third device is a better judge than the claims, as long as one may still be heard. */
    if ((!all_heard && records < INQUIRY_RECORDS_MAX) || (peers > 1 && !sure))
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

/* After a refusal other code may have run, so neither its being wrong nor its being right tells. */
static bool bears_on(const struct suspect *suspect, const struct evidence *rerun)
{
    return is_sound(rerun) && !rerun->refused &&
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
    struct label others;

    TEXT_FORMAT(others.text, "%zu other devices", comparison->peers.count);
    answer->cause = bias > 0 ? CAUSE_SLOWER : CAUSE_FASTER;
    if (comparison->peers.count > 1) {
        TEXT_FORMAT(answer->reason, "it reads %.1f%% %s than %s on %d records%s", 100 * fabs(bias),
                    way, comparison->judges > 1 ? others.text : "another host", comparison->records,
                    comparison->judges > 1 ? "" : ", and the claims agree with that one");
        return;
    }
    answer->peer = comparison->peers.items[0].witness->device;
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
    answer.fits_claims = fabs(numbers_median(&comparison.own)) <= CLEARLY_NEAR;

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
