/* Whether a problem's records all go wrong in one way, which then is more likely ours. */
#include <math.h>

#include "coordinator/evidence/inquiry.h"

enum {
    PATTERN_RECORDS_MIN = 5,
    PATTERN_PERCENT_MIN = 80, /* Of those that were tried. */
};

/* A record misses like the others if it does so within a part of their miss, or within what healthy
 * devices differ by, in bands. */
#define LIKE_PART 0.25
#define LIKE_BANDS 0.6

/* What became of one record. */
struct trial {
    const struct evidence *rerun; /* That stands for it. */
    double claimed_ns;
    bool settled; /* No further rerun is due that could clear it. */
};

struct trials {
    struct trial *items;
    size_t count;
};

struct pattern {
    enum doubt_cause cause;
    enum run_status status; /* Of failures and wrong outputs. */
    bool by_offset;
    double miss; /* In nanoseconds, or the logarithm of a factor. */
    int alike;
    int missed; /* Of those alike. A long record may have the offset, and still match. */
    int settled;
    int64_t package;
    bool several_packages;
};

static const enum verdict verdicts[CAUSE_COUNT] = {VERDICT_SLOWER, VERDICT_FASTER,
                                                   VERDICT_INCORRECT, VERDICT_FAILED};

static bool is_heard(const struct history *history, const struct evidence *rerun,
                     const struct digest *key, bool even_unproven)
{
    const enum set_aside aside = level_set_aside(history, rerun);

    return rerun->valid && digest_equal(&rerun->problem_key, key) &&
           rerun->verdict != VERDICT_INCOMPARABLE && rerun->verdict != VERDICT_UNCLEAN &&
           (!rerun->refused || rerun->verdict == VERDICT_MATCH) &&
           (aside == ASIDE_NONE || (aside == ASIDE_UNPROVEN && even_unproven));
}

/* The kindest rerun stands for a record: what matched or ran anywhere is no fault of the problem.
 */
static bool goes_before(const struct evidence *a, const struct evidence *b)
{
    static const int ranks[] = {
        [VERDICT_MATCH] = 1,        [VERDICT_SLOWER] = 2,    [VERDICT_FASTER] = 3,
        [VERDICT_INCONCLUSIVE] = 4, [VERDICT_INCORRECT] = 5, [VERDICT_FAILED] = 6};

    return a->verdict != b->verdict ? ranks[a->verdict] < ranks[b->verdict] : a->id < b->id;
}

static struct trial trial_of(const struct inquiry_record *record, const struct digest *key,
                             bool even_unproven, struct inquiry_answer *answer)
{
    const struct history *history = &record->history;
    struct trial trial = {NULL, record->claimed_ns, !record->pending};

    EACH (rerun, history->reruns) {
        if (!is_heard(history, rerun, key, even_unproven))
            continue;
        if (!even_unproven)
            *LIST_ADD(&answer->reruns) = rerun->id;
        if (!trial.rerun || goes_before(rerun, trial.rerun))
            trial.rerun = rerun;
    }
    EACH (rerun, history->reruns)
        trial.settled |= trial.rerun && is_heard(history, rerun, key, even_unproven) &&
                         rerun->verdict == trial.rerun->verdict &&
                         rerun->witness.worker != trial.rerun->witness.worker;
    return trial;
}

static double miss_of(const struct trial *trial, bool by_offset)
{
    return by_offset ? trial->rerun->measured_ns - trial->claimed_ns
                     : log(trial->rerun->measured_ns / trial->claimed_ns);
}

static bool fits(const struct pattern *pattern, const struct trial *trial)
{
    const struct evidence *rerun = trial->rerun;

    if (!verdict_is_timed(verdicts[pattern->cause]))
        return rerun->verdict == verdicts[pattern->cause] && rerun->status == pattern->status;
    if (!verdict_is_timed(rerun->verdict))
        return false;

    const double noise =
        LIKE_BANDS * log1p(rerun->band) * (pattern->by_offset ? trial->claimed_ns : 1);
    return fabs(miss_of(trial, pattern->by_offset) - pattern->miss) <=
           fmax(LIKE_PART * fabs(pattern->miss), noise);
}

/* Counts the trials that fit, and keeps the pattern if it is the best so far. */
static void try_pattern(struct pattern pattern, const struct trials *trials, struct pattern *best)
{
    EACH (trial, *trials) {
        if (!fits(&pattern, trial))
            continue;
        pattern.alike++;
        if (trial->rerun->verdict != verdicts[pattern.cause])
            continue;
        pattern.missed++;
        pattern.settled += trial->settled;
        pattern.several_packages |= pattern.package && pattern.package != trial->rerun->package;
        pattern.package = trial->rerun->package;
    }
    /* One kernel that is wrong on all its workloads is just wrong. */
    if (pattern.cause == CAUSE_INCORRECT && !pattern.several_packages)
        return;
    if (100 * pattern.alike >= PATTERN_PERCENT_MIN * (int)trials->count &&
        pattern.missed > best->missed)
        *best = pattern;
}

static void try_misses(struct pattern pattern, const struct trials *trials, struct pattern *best)
{
    AUTO(numbers_free) struct numbers misses = {0};

    EACH (trial, *trials)
        if (trial->rerun->verdict == verdicts[pattern.cause])
            *LIST_ADD(&misses) = miss_of(trial, pattern.by_offset);
    pattern.miss = numbers_median(&misses);
    try_pattern(pattern, trials, best);
}

static struct pattern find_pattern(const struct trials *trials, unsigned ruled_out)
{
    struct pattern best = {0};

    for (enum doubt_cause cause = 0; cause < CAUSE_COUNT; cause++) {
        if (ruled_out >> cause & 1)
            continue;
        if (verdict_is_timed(verdicts[cause])) {
            try_misses((struct pattern){cause}, trials, &best);
            try_misses((struct pattern){cause, .by_offset = true}, trials, &best);
            continue;
        }
        for (enum run_status status = 0; run_status_names[status]; status++)
            try_pattern((struct pattern){cause, status}, trials, &best);
    }
    return best;
}

static struct pattern pattern_of(const struct inquiry_records *records, const struct digest *key,
                                 unsigned ruled_out, bool even_unproven,
                                 struct inquiry_answer *answer)
{
    struct trials trials = {0};

    EACH (record, *records) {
        const struct trial trial = trial_of(record, key, even_unproven, answer);

        if (trial.rerun)
            *LIST_ADD(&trials) = trial;
    }
    answer->records = (int)trials.count;

    const struct pattern pattern = find_pattern(&trials, ruled_out);
    free(trials.items);
    return pattern;
}

static void describe(const struct pattern *pattern, struct inquiry_answer *answer)
{
    const char *way = pattern->cause == CAUSE_SLOWER ? "over" : "under";

    if (!verdict_is_timed(verdicts[pattern->cause]))
        TEXT_FORMAT(answer->reason, "%d of %d records that were tried end with %s%s",
                    pattern->alike, answer->records, run_status_names[pattern->status],
                    answer->package ? ", all with one package" : "");
    else if (pattern->by_offset)
        TEXT_FORMAT(answer->reason,
                    "%d of %d records that were tried read about %s %s their claims",
                    pattern->alike, answer->records, text_latency(fabs(pattern->miss)).text, way);
    else
        TEXT_FORMAT(answer->reason,
                    "%d of %d records that were tried read about %.0f%% %s their claims",
                    pattern->alike, answer->records, 100 * fabs(expm1(pattern->miss)), way);
}

struct inquiry_answer inquire_problem(const struct inquiry_records *records,
                                      const struct digest *key, unsigned ruled_out)
{
    struct inquiry_answer answer = {0};

    answer.missed = pattern_of(records, key, ruled_out, true, &answer).missed;

    const struct pattern pattern = pattern_of(records, key, ruled_out, false, &answer);
    if (pattern.settled < PATTERN_RECORDS_MIN)
        return answer;
    answer.conclusion = CONCLUSION_DOUBT;
    answer.cause = pattern.cause;
    /* A kernel that does not build says nothing against the problem's other kernels. */
    if (pattern.cause == CAUSE_FAILED && !pattern.several_packages)
        answer.package = pattern.package;
    describe(&pattern, &answer);
    return answer;
}
