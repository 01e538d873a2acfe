#include "worker/trial/check/check.h"

#define REFUSE(status, why, ...) (error_set(why, ERROR_KERNEL, __VA_ARGS__), status)
#define WRONG(why, ...) REFUSE(RUN_INCORRECT_NUMERICAL, why, __VA_ARGS__)
#define ALL_ZEROS "%s is all zeros, and the reference's is not"

static struct label count_of(uint64_t count)
{
    return text_count((int64_t)count);
}

/* A byte of two fp4 values is no number, so it must be equal. */
struct compare_task check_task(const struct operand *output, const struct tolerance *tolerance,
                               const void *found, const void *expected)
{
    const bool exact = output->dtype >= DTYPE_FP4;

    return (struct compare_task){
        .dtype = output->dtype,
        .output = found,
        .expected = expected,
        .count = output->count,
        .absolute = exact ? 0 : tolerance->absolute,
        .relative = exact ? 0 : tolerance->relative,
        .allow_negative_infinity = tolerance->allow_negative_infinity,
        .rule = tolerance->rule,
    };
}

/* The sources' formula can round the other way at the very limit. */
static double matched_ratio(enum tolerance_rule rule, uint64_t mismatched, uint64_t count)
{
    if (count == 0)
        return 1;
    return rule == TOLERANCE_NATIVE ? (double)(count - mismatched) / (double)count
                                    : 1 - (double)mismatched / (double)count;
}

bool check_is_within(const struct operand *output, const struct tolerance *tolerance,
                     const struct comparison *found)
{
    return matched_ratio(tolerance->rule, found->mismatched, output->count - found->masked) >=
               tolerance->matched_ratio &&
           found->error_max <= tolerance->error_cap;
}

enum run_status check_output(const struct operand *output, const struct tolerance *tolerance,
                             const struct comparison *found, struct error *why)
{
    const uint64_t compared = output->count - found->masked;
    const bool zeros = found->nonzero == 0 && found->expected_nonzero > 0;
    const struct label total = count_of(output->count);

    if (found->expected_non_finite > 0)
        return REFUSE(RUN_INVALID_REFERENCE, why,
                      "the reference's %s is not finite in %s of %s elements", output->name,
                      count_of(found->expected_non_finite).text, total.text);
    if (found->non_finite > 0)
        return WRONG(why, "%s is unwritten, NaN or wrong about infinity in %s of %s elements",
                     output->name, count_of(found->non_finite).text, total.text);
    if (zeros && tolerance->rule != TOLERANCE_FLASHINFER)
        return WRONG(why, ALL_ZEROS, output->name);
    if (matched_ratio(tolerance->rule, found->mismatched, compared) < tolerance->matched_ratio)
        return WRONG(why,
                     "%s is out of tolerance in %s of %s elements, where %g%% must match; the "
                     "largest error is %.3g",
                     output->name, count_of(found->mismatched).text, count_of(compared).text,
                     100 * tolerance->matched_ratio, found->error_max);
    if (found->error_max > tolerance->error_cap)
        return WRONG(why, "%s has an error of %.3g, above the cap of %g", output->name,
                     found->error_max, tolerance->error_cap);

    /* FlashInfer-Bench accepts zeros that are within the tolerance. They show no work, though. */
    return zeros ? REFUSE(RUN_POLICY_VIOLATION, why, ALL_ZEROS, output->name) : RUN_PASSED;
}
