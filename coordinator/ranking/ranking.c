#include "coordinator/ranking/ranking.h"

#include <assert.h>
#include <math.h>

#include "coordinator/ranking/student.h"

const char *const measured_order_names[] = {"holds", "tied", "reversed", "unknown", NULL};

#define GAP_MIN 0.005
#define FALSE_DIFFERENCES 0.05 /* The share of groups of equal kernels that may show one. */

/* A pair is looked at after every round. The looks share most of their data, so together they err
 * less often than this many independent ones would; tests/sim/ranks holds that. */
#define LOOKS 10

/* The logarithm of one entrant's time over another's, in the rounds that both have. */
struct paired_gap {
    int rounds;
    double mean;
    double margin; /* Infinite with too few rounds. */
};

struct entrant *ranking_add(struct ranking *ranking, const char *record, double claimed_ns,
                            bool withdrawn)
{
    struct entrant *entrant = LIST_ADD(&ranking->entrants);

    *entrant = (struct entrant){record, claimed_ns, withdrawn};
    for (size_t i = 0; i < ROUND_NUMBER_MAX; i++)
        entrant->log_ns[i] = NAN;
    return entrant;
}

/* A device's bias leaves a ratio alone, so its reruns serve before it is proven. */
void ranking_hear(struct ranking *ranking, struct entrant *entrant, int round,
                  const struct evidence *rerun)
{
    const bool sound = rerun->valid && !rerun->doubted && !rerun->problem_doubted;

    assert(round >= 1 && round <= ROUND_NUMBER_MAX);
    entrant->out |= sound && rerun->verdict == VERDICT_INCORRECT && !rerun->refused;
    if (!digest_equal(&rerun->witness.device, &ranking->device))
        return;
    ranking->rounds += !ranking->held[round - 1];
    ranking->held[round - 1] = true;
    entrant->out |= sound && (rerun->verdict == VERDICT_FAILED || rerun->refused);
    if (!verdict_is_timed(rerun->verdict)) {
        entrant->untimed++;
    } else if (sound && isnan(entrant->log_ns[round - 1])) {
        entrant->log_ns[round - 1] = log(rerun->measured_ns);
        entrant->timed++;
    }
}

/* Bonferroni's, for all pairs and all looks. */
static double limit_of(struct ranking *ranking, int freedom)
{
    const double count = (double)ranking->entrants.count;

    if (ranking->limits[freedom] == 0)
        ranking->limits[freedom] =
            student_limit(freedom, FALSE_DIFFERENCES / (LOOKS * count * (count - 1) / 2));
    return ranking->limits[freedom];
}

static struct paired_gap gap_of(struct ranking *ranking, const struct entrant *a,
                                const struct entrant *b)
{
    struct paired_gap gap = {.margin = INFINITY};
    double squares = 0;

    for (size_t i = 0; i < ROUND_NUMBER_MAX; i++) {
        const double difference = a->log_ns[i] - b->log_ns[i];
        const double step = difference - gap.mean;

        if (isnan(difference))
            continue;
        gap.mean += step / ++gap.rounds;
        squares += step * (difference - gap.mean);
    }
    if (gap.rounds >= ROUNDS_MIN)
        gap.margin =
            limit_of(ranking, gap.rounds - 1) * sqrt(squares / (gap.rounds - 1) / gap.rounds);
    return gap;
}

static bool differs(struct paired_gap gap)
{
    return fabs(gap.mean) > gap.margin && fabs(gap.mean) > log1p(GAP_MIN);
}

static bool is_settled(const struct ranking *ranking, struct paired_gap gap)
{
    return differs(gap) || fabs(gap.mean) + gap.margin <= log1p(GAP_MIN) ||
           ranking->rounds >= ROUNDS_MAX;
}

bool ranking_is_settled(struct ranking *ranking, const struct entrant *a, const struct entrant *b)
{
    return is_settled(ranking, gap_of(ranking, a, b));
}

/* One that has enough rounds. */
struct finisher {
    struct entrant *entrant;
    size_t behind; /* How many others it is slower than, surely or not. */
};

static int compare_finishers(const void *first, const void *second)
{
    const struct finisher *a = first;
    const struct finisher *b = second;

    if (a->behind != b->behind)
        return a->behind < b->behind ? -1 : 1;
    return (a->entrant > b->entrant) - (a->entrant < b->entrant);
}

/* Also counts whom each is behind. */
static enum measured_order compare_pairs(struct ranking *ranking, struct finisher *finishers,
                                         size_t count)
{
    bool reversed = false;
    bool settled = true;
    bool tied = false;

    for (struct finisher *a = finishers; a < finishers + count; a++) {
        for (struct finisher *b = finishers; b < a; b++) {
            const struct paired_gap gap = gap_of(ranking, a->entrant, b->entrant);

            a->behind += gap.mean > 0;
            b->behind += gap.mean < 0;
            reversed |=
                differs(gap) && gap.mean * (a->entrant->claimed_ns - b->entrant->claimed_ns) < 0;
            settled &= is_settled(ranking, gap);
            tied |= !differs(gap);
        }
    }
    return reversed ? ORDER_REVERSED : !settled ? ORDER_UNKNOWN : tied ? ORDER_TIED : ORDER_HOLDS;
}

/* So that an export's figures do not depend on the last bits of a machine's logarithms. */
static double ratio_of(double logarithm)
{
    return isfinite(logarithm) ? round(exp(logarithm) * 1e6) / 1e6 : NAN;
}

/* As at KernelIndex, one joins a rank only if it differs from none that has it. */
static void give_places(struct ranking *ranking, const struct finisher *finishers, size_t count,
                        const struct entrant *leader)
{
    const struct finisher *first_of_rank = finishers;
    int64_t rank = 1;

    for (const struct finisher *own = finishers; own < finishers + count; own++) {
        const struct paired_gap gap = gap_of(ranking, own->entrant, leader);
        const double mean = gap.rounds >= ROUNDS_MIN ? gap.mean : NAN;

        for (const struct finisher *other = first_of_rank; other < own; other++) {
            if (differs(gap_of(ranking, own->entrant, other->entrant))) {
                first_of_rank = own;
                rank++;
                break;
            }
        }
        own->entrant->place = (struct measured_place){
            rank, ratio_of(mean), ratio_of(mean - gap.margin), ratio_of(mean + gap.margin)};
    }
}

void ranking_decide(struct ranking *ranking)
{
    AUTO_FREE struct finisher *finishers = xcalloc(ranking->entrants.count, sizeof(*finishers));
    const struct entrant *leader = NULL;
    size_t count = 0;

    EACH (entrant, ranking->entrants) {
        entrant->place = (struct measured_place){0, NAN, NAN, NAN};
        if (entrant->out || entrant->timed < ROUNDS_MIN)
            continue;
        finishers[count++].entrant = entrant;
        if (!leader || entrant->claimed_ns < leader->claimed_ns)
            leader = entrant;
    }
    ranking->order = ORDER_UNKNOWN;
    if (count < 2)
        return;
    ranking->order = compare_pairs(ranking, finishers, count);
    qsort(finishers, count, sizeof(*finishers), compare_finishers);
    give_places(ranking, finishers, count, leader);
}

void ranking_free(struct ranking *ranking)
{
    free(ranking->entrants.items);
    *ranking = (struct ranking){0};
}
