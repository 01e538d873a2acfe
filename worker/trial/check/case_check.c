#include "worker/trial/check/case_check.h"

#include "worker/trial/check/check.h"

enum {
    /* A kernel that misses on half of all seeds, which its source may well have passed, misses so
     * often in a row once in 65,536 times. */
    MISSES_MAX = 16,

    /* For the distance between answers, before a check is found to prove nothing. */
    ANSWERS_MAX = 16,

    /* Distances are sums of squares, so this is half as far. The best constant is at 2. */
    NEARNESS = 4,
};

/* Twice as wide, and with up to one more element in a hundred off. */
static struct tolerance widen(struct tolerance tolerance)
{
    tolerance.absolute *= 2;
    tolerance.relative *= 2;
    tolerance.error_cap *= 2;
    tolerance.matched_ratio -= fmin(1 - tolerance.matched_ratio, 0.01);
    return tolerance;
}

static int compare(struct device *device, const struct pair *pair, const void *found,
                   const struct tolerance *tolerance, struct comparison *result, struct error *err)
{
    const struct compare_task task = check_task(&pair->output, tolerance, found, pair->expected);

    return device->operations->compare(device, &task, result, err);
}

/* What one check has found. */
struct check_result {
    struct pairs pairs;
    bool missed; /* Narrowly, for the reason in the error. */
    bool says_something;
    double error_max;
};

static void check_result_free(struct check_result *findings)
{
    free(findings->pairs.items);
}

static int judge_pair(struct call_tensors *tensors, const struct pair *pair,
                      struct check_result *findings, struct error *err)
{
    const struct tolerance *tolerance = &tensors->resolved->tolerance;
    const struct tolerance wide = widen(*tolerance);
    struct device *device = tensors->bench->device;
    struct comparison found;
    struct error why;

    if (compare(device, pair, pair->found, tolerance, &found, err) < 0)
        return -1;
    findings->says_something |= found.unchecked < pair->output.count;

    const enum run_status status = check_output(&pair->output, tolerance, &found, &why);
    if (status == RUN_PASSED)
        return 0;
    if (found.non_finite == 0 && !check_is_within(&pair->output, tolerance, &found))
        findings->error_max = fmax(findings->error_max, found.error_max);
    else
        findings->error_max = 0;
    if (compare(device, pair, pair->found, &wide, &found, err) < 0)
        return -1;
    findings->missed = check_output(&pair->output, &wide, &found, err) == RUN_PASSED;
    *err = why;
    *tensors->status = findings->missed ? RUN_PASSED : status;
    return findings->missed ? 0 : -1;
}

/* A task's own code judges its outputs, and gives pairs only while its check is not telling. */
static bool judges_itself(const struct call_tensors *tensors)
{
    return tensors->bench->problem->format == FORMAT_KERNELBOT;
}

static int judge(struct call_tensors *tensors, enum question question, uint64_t seed,
                 struct check_result *findings, struct error *err)
{
    tensors->missed_narrowly = false;
    if (tensors->operations->answer(tensors, question, seed, &findings->pairs, err) < 0) {
        if (!tensors->missed_narrowly)
            return -1;
        *tensors->status = RUN_PASSED;
        findings->missed = true;
    }
    if (judges_itself(tensors))
        return 0;
    EACH (pair, findings->pairs)
        if (judge_pair(tensors, pair, findings, err) < 0)
            return -1;
    if (findings->pairs.count > 0 && !findings->says_something)
        return REJECT(tensors, RUN_POLICY_VIOLATION, err,
                      "the check proves nothing: no element of the reference's is finite");
    return 0;
}

static void forget_other(struct device *device, struct output_history *history)
{
    device->operations->release(device, history->other, history->other_bytes);
    history->other = NULL;
}

/* Two answers that are each within the tolerance of one constant are within twice that of each
 * other. The distances are over the elements that are so near, unless fewer differ than are further
 * apart. Then the output is telling, unless the tolerance allows that many to be off, and all
 * count. */
static int compare_answers(struct call_tensors *tensors, const struct pair *pair,
                           struct output_history *history, double *off, struct error *err)
{
    const struct tolerance wide = widen(tensors->resolved->tolerance);
    struct device *device = tensors->bench->device;
    struct compare_task task = check_task(&pair->output, &wide, pair->found, pair->expected);
    struct comparison answers = {0};
    struct comparison near = {0};

    task.other = history->other;
    if (!judges_itself(tensors) &&
        (compare(device, pair, history->other, &wide, &answers, err) < 0 ||
         device->operations->compare(device, &task, &near, err) < 0))
        return -1;
    if (judges_itself(tensors) || answers.mismatched > near.differing) {
        history->is_telling =
            !judges_itself(tensors) && !check_is_within(&pair->output, &wide, &answers);
        task.absolute = INFINITY;
        if (!history->is_telling && device->operations->compare(device, &task, &near, err) < 0)
            return -1;
    }
    history->is_compared = true;
    history->pairs += near.differing > 0;
    history->apart += near.other_distance;
    *off = near.distance;
    return 0;
}

/* Sets *off to the distance of the pair's output, if there is an earlier answer to measure it by.
 */
static int learn_answer(struct call_tensors *tensors, const struct pair *pair,
                        struct output_history *history, double *off, struct error *err)
{
    const size_t bytes = operand_bytes(&pair->output);
    struct device *device = tensors->bench->device;

    TEXT_COPY(history->name, pair->output.name);
    if (history->other && history->other_bytes != bytes)
        history->is_telling = true;
    else if (history->other && compare_answers(tensors, pair, history, off, err) < 0)
        return -1;
    if (history->is_telling) {
        forget_other(device, history);
        return 0;
    }
    history->other_bytes = bytes;
    if (!history->other)
        history->other = call_tensors_allocate(tensors, bytes, err);
    if (!history->other ||
        device->operations->copy(device, history->other, pair->expected, bytes, err) < 0)
        return -1;
    return device->operations->wait(device, err);
}

static int learn_answers(struct case_check *check, struct call_tensors *tensors,
                         const struct pairs *pairs, bool are_answered, struct error *err)
{
    check->answers++;
    while (check->outputs.count < pairs->count)
        (void)LIST_ADD(&check->outputs);
    for (size_t i = 0; i < pairs->count; i++) {
        struct output_history *history = &check->outputs.items[i];
        double off = 0;

        if (learn_answer(tensors, &pairs->items[i], history, &off, err) < 0)
            return -1;
        if (are_answered)
            history->off = fmax(history->off, off);
    }
    return 0;
}

int case_check_kept(struct case_check *check, struct call_tensors *tensors, enum question question,
                    uint64_t seed, struct error *err)
{
    AUTO(check_result_free) struct check_result findings = {0};
    const int result = judge(tensors, question, seed, &findings, err);

    check->error_max = findings.error_max;
    if (result < 0)
        return -1;
    check->misses = findings.missed ? check->misses + 1 : 0;
    check->has_passed |= !findings.missed;
    if (check->misses >= MISSES_MAX) {
        *tensors->status = check->has_passed ? RUN_POLICY_VIOLATION : RUN_INCORRECT_NUMERICAL;
        return FAIL_WRAP(err, "in %d checks in a row", MISSES_MAX);
    }
    check->error_max = 0;
    return learn_answers(check, tensors, &findings.pairs, true, err);
}

int case_check_replaced(struct call_tensors *tensors, struct error *err)
{
    AUTO(check_result_free) struct check_result findings = {0};

    return judge(tensors, QUESTION_REPLACED, 0, &findings, err);
}

int case_check_learn(struct case_check *check, struct call_tensors *tensors, uint64_t seed,
                     struct error *err)
{
    AUTO(check_result_free) struct check_result findings = {0};

    if (tensors->operations->answer(tensors, QUESTION_OTHER, seed, &findings.pairs, err) < 0)
        return -1;
    return learn_answers(check, tensors, &findings.pairs, false, err);
}

/* An answer that is the same for all inputs has nothing to be nearer than. */
static const struct output_history *find_unproven(const struct case_check *check)
{
    EACH (history, check->outputs)
        if (!history->is_telling && NEARNESS * history->off * history->pairs > history->apart)
            return history;
    return NULL;
}

bool case_check_wants_more(const struct case_check *check)
{
    const struct output_history *first = check->outputs.items;

    return check->answers < ANSWERS_MAX &&
           (find_unproven(check) || (first && !first->is_telling && !first->is_compared));
}

int case_check_conclude(const struct case_check *check, enum run_status *status, struct error *err)
{
    const struct output_history *history = find_unproven(check);

    if (!history)
        return 0;
    *status = RUN_POLICY_VIOLATION;
    return FAIL_AS(
        err, ERROR_KERNEL,
        "the check proves nothing: its tolerance accepts the answer to other inputs too, "
        "and %s is not clearly nearer to its own: %.3g away, against %.3g",
        history->name, sqrt(history->off), sqrt(history->apart / history->pairs));
}

void case_check_free(struct case_check *check)
{
    EACH (history, check->outputs)
        forget_other(check->device, history);
    free(check->outputs.items);
}
