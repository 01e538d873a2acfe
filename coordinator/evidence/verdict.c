#include "coordinator/evidence/verdict.h"

const char *const verdict_names[] = {"incomparable", "unclean", "incorrect",    "failed", "match",
                                     "slower",       "faster",  "inconclusive", NULL};
const char *const weight_names[] = {"nothing", "confirming", "refuting", "veto", NULL};

enum weight verdict_weight(enum verdict verdict)
{
    switch (verdict) {
    case VERDICT_MATCH:
        return WEIGHT_CONFIRMING;
    case VERDICT_SLOWER:
    case VERDICT_FASTER:
        return WEIGHT_REFUTING;
    case VERDICT_INCORRECT:
        return WEIGHT_VETO;
    default:
        return WEIGHT_NOTHING;
    }
}

bool verdict_is_timed(enum verdict verdict)
{
    return verdict >= VERDICT_MATCH;
}

enum verdict verdict_of_interval(const struct estimate *estimate, double claimed_ns, double band)
{
    const double lowest_ns = claimed_ns / (1 + band);
    const double highest_ns = claimed_ns * (1 + band);

    if (estimate->low_ns >= lowest_ns && estimate->high_ns <= highest_ns)
        return VERDICT_MATCH;
    if (estimate->low_ns > highest_ns)
        return VERDICT_SLOWER;
    return estimate->high_ns < lowest_ns ? VERDICT_FASTER : VERDICT_INCONCLUSIVE;
}

/* Each of these finds one row of the verdict's table, and gives the reason. */

static void find_difference(const struct rerun *rerun, const struct verdict_request *request,
                            struct buffer *reason)
{
    if (!digest_equal(&rerun->profile, &request->profile->digest))
        buffer_printf(reason, "another profile than %s ran", request->profile->name);
    else if (!digest_equal(&rerun->host, &request->host) ||
             !digest_equal(&rerun->device, &request->device))
        buffer_puts(reason, "it ran on another device than the one leased");
    else
        need_fits(request->need, &rerun->slot, reason);
}

static void find_hardware_fault(const struct rerun *rerun, const struct verdict_request *request,
                                struct buffer *reason)
{
    (void)request;
    buffer_puts(reason, rerun->health.hardware_fault);
}

static void find_failure(const struct rerun *rerun, const struct verdict_request *request,
                         struct buffer *reason)
{
    const struct outcome *outcome = &rerun->outcome;

    (void)request;
    if (outcome->status != RUN_PASSED)
        buffer_printf(reason, "%s%s%s", run_status_names[outcome->status],
                      outcome->detail ? ": " : "", outcome->detail ? outcome->detail : "");
}

/* The source then had a looser tolerance than it stated. Other seeds give other errors, so the
 * margin is that of a narrow miss. */
static void find_published_error(const struct rerun *rerun, const struct verdict_request *request,
                                 struct buffer *reason)
{
    const struct outcome *outcome = &rerun->outcome;

    if (outcome->status != RUN_INCORRECT_NUMERICAL || outcome->error_max == 0 ||
        outcome->error_max > 2 * request->published_error)
        return;
    buffer_printf(reason, "no veto, since the record itself has an error of %.3g: ",
                  request->published_error);
    find_failure(rerun, request, reason);
}

static void find_wrong_output(const struct rerun *rerun, const struct verdict_request *request,
                              struct buffer *reason)
{
    const enum run_status status = rerun->outcome.status;

    if (run_status_is_wrong_output(status) || status == RUN_SUSPECTED_REWARD_HACK)
        find_failure(rerun, request, reason);
}

static void find_disturbance(const struct rerun *rerun, const struct verdict_request *request,
                             struct buffer *reason)
{
    if (request->first_health_rule)
        health_find_disturbance_v1(&rerun->health, &request->need->clocks, reason);
    else
        health_find_disturbance(&rerun->health, &request->need->clocks, reason);
}

struct judgement verdict_judge(const struct rerun *rerun, const struct verdict_request *request,
                               double claimed_ns)
{
    /* The first row that applies wins. */
    static const struct {
        void (*find)(const struct rerun *, const struct verdict_request *, struct buffer *);
        enum verdict verdict;
    } rows[] = {
        {find_difference, VERDICT_INCOMPARABLE}, {find_hardware_fault, VERDICT_UNCLEAN},
        {find_published_error, VERDICT_FAILED},  {find_wrong_output, VERDICT_INCORRECT},
        {find_failure, VERDICT_FAILED},          {find_disturbance, VERDICT_UNCLEAN},
    };
    AUTO(buffer_free) struct buffer reason = {0};
    struct judgement judgement = {0};

    if (rerun->outcome.status == RUN_PASSED &&
        digest_equal(&rerun->profile, &request->profile->digest))
        judgement.estimate =
            timings_estimate_cases(&rerun->outcome.timings, request->profile, request->cases_ns);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        rows[i].find(rerun, request, &reason);
        if (reason.size > 0) {
            judgement.verdict = rows[i].verdict;
            TEXT_COPY(judgement.reason, reason.data);
            return judgement;
        }
    }
    judgement.verdict =
        verdict_of_interval(&judgement.estimate, claimed_ns, request->profile->band);
    return judgement;
}
