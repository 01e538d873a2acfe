#include "coordinator/binding/convention.h"

#include <fnmatch.h>
#include <string.h>

bool convention_publishes(const struct convention *source, const struct problem *problem)
{
    return source && source->format == problem->format;
}

static bool describes(const struct operand *input, const char *one, const char *other)
{
    return input->description && strcasestr(input->description, one) &&
           strcasestr(input->description, other);
}

/* Whether SOL-ExecBench may have a rule for this input. Where unsure, it says yes. */
static bool has_sol_rule(const struct operand *input)
{
    /* clang-format off */
    static const struct {
        const char *pattern;
        int rank_min;
    } rules[] = {
        {"?(*_)weight?(s|_matrix)*([0-9])", 2},
        {"*_proj?(s)*([0-9])", 2},
        {"*norm*([0-9])_@(weight|bias)", 0},
        {"@(attn|attention|routing)_weights", 0},
        {"*_mask", 0},
        {"?(rope_)@(cos|sin)?(_cached)", 0},
        {"?(*_)@(rstd|std|var|variance)*([0-9])", 0},
        {"@(A|A_log|A_cumsum|g)", 0},
    };
    /* clang-format on */

    if (input->scalar || input->source != INPUT_RANDOM || input->dtype > DTYPE_BF16)
        return false;
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (input->rank >= rules[i].rank_min &&
            fnmatch(rules[i].pattern, input->name, FNM_EXTMATCH) == 0)
            return true;
    return describes(input, "softmax", "output") || describes(input, "attention mask", "causal");
}

int convention_check_inputs(const struct convention *source, const struct problem *problem,
                            struct error *err)
{
    const bool by_name = problem->format == FORMAT_SOL;

    if (!source)
        return 0;
    if ((source->format == FORMAT_KERNELBOT) != (problem->format == FORMAT_KERNELBOT))
        return FAIL(err, "the record was measured on a %s problem, and %s is a %s one",
                    problem_format_names[source->format], problem->name,
                    problem_format_names[problem->format]);
    if ((source->format == FORMAT_SOL) == by_name)
        return 0;
    EACH (resolved, problem->cases)
        EACH (input, resolved->inputs)
            if (has_sol_rule(input))
                return FAIL(err,
                            "%s draws the values of %s by a rule for its name or description, and "
                            "%s does not; add the problem as the record's source publishes it",
                            by_name ? "a sol-execbench problem" : "the record's source",
                            input->name, by_name ? "the record's source" : "this problem's format");
    return 0;
}

int convention_check_ranking(const struct problem *task, const struct profile *profile,
                             struct error *err)
{
    static const char *const rankings[] = {
        [AGGREGATE_GEOMEAN] = "geom", [AGGREGATE_MEAN] = "mean", [AGGREGATE_LAST] = "last"};
    const char *own = json_doc_text_or(task->task, "ranking_by", rankings[AGGREGATE_LAST]);

    if (!text_equal(own, rankings[profile->aggregate]))
        return FAIL(err, "the task's ranking_by is %s, and the record was ranked by %s (%s)", own,
                    rankings[profile->aggregate], profile->name);
    return 0;
}

struct tolerance convention_tolerance(const struct convention *source,
                                      const struct problem *problem)
{
    struct tolerance usual = problem_usual_tolerance(problem);

    if (source && problem->format == FORMAT_SOL)
        usual.matched_ratio = source->matched_ratio;
    return usual;
}
