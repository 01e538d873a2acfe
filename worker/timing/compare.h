/* An output against the reference's, element by element. Device code includes this header too. */
#pragma once

#include "common/package/tolerance.h"
#include "worker/timing/element.h"

struct compare_task {
    enum dtype dtype;
    const void *output;
    const void *expected;
    size_t count;
    double absolute;
    double relative;
    bool allow_negative_infinity;
    enum tolerance_rule rule;
    const void *other; /* Or NULL. The answer to other inputs, for the distances alone. */
};

/* Counts of elements. Zeroed, it has seen none. */
struct comparison {
    uint64_t mismatched;
    uint64_t non_finite; /* Or finite, where the reference has an allowed infinity. */
    uint64_t nonzero;
    uint64_t expected_non_finite;
    uint64_t expected_nonzero;
    uint64_t masked;    /* Both are −∞, as allowed. The matched ratio leaves them out. */
    uint64_t unchecked; /* They match only because the reference is not finite. */
    double error_max;

    /* With `other`, and over the `differing` elements in which that differs from the answer, yet is
     * within the tolerance: the sums of the squared errors, less what rounding explains. */
    uint64_t differing;
    double distance;
    double other_distance;
};

/* As a share of a value: two steps of a narrow type, or what a long sum loses in a wide one. */
PORTABLE double compare_rounding(enum dtype dtype)
{
    switch (dtype) {
    case DTYPE_FP64:
    case DTYPE_FP32:
        return 0x1p-14;
    case DTYPE_FP16:
        return 0x1p-9;
    case DTYPE_BF16:
        return 0x1p-6;
    default:
        return element_is_float(dtype) ? 0x1p-2 : 0;
    }
}

/* Doubles cannot tell large 64-bit integers apart. */
PORTABLE double compare_distance_int64(const struct compare_task *task, size_t index)
{
    const int64_t a = ((const int64_t *)task->output)[index];
    const int64_t b = ((const int64_t *)task->expected)[index];

    return (double)(a > b ? (uint64_t)a - (uint64_t)b : (uint64_t)b - (uint64_t)a);
}

/* The sources round at each step, as PyTorch does in float32. */
PORTABLE bool compare_exceeds_float(const struct compare_task *task, float error, float expected)
{
    const float absolute = (float)task->absolute, relative = (float)task->relative;

    if (task->rule == TOLERANCE_FLASHINFER)
        return error > absolute && error / (fabsf(expected) + 1e-8F) > relative;

    const float share = relative * fabsf(expected);
    return error > absolute + share || !(error < INFINITY);
}

PORTABLE void compare_finite(enum dtype dtype, const struct compare_task *task, size_t index,
                             double value, double expected, struct comparison *found)
{
    double error;

    if (task->rule == TOLERANCE_NATIVE) {
        error = dtype == DTYPE_INT64 ? compare_distance_int64(task, index) : fabs(value - expected);
        found->mismatched += error > task->absolute + task->relative * fabs(expected);
        found->expected_nonzero += expected != 0;
    } else {
        error = fabsf((float)value - (float)expected);
        found->mismatched += compare_exceeds_float(task, (float)error, (float)expected);

        /* SOL-ExecBench asks whether the norm is above zero, and a tiny square is not. */
        found->expected_nonzero += (float)expected * (float)expected != 0;
    }
    found->error_max = error > found->error_max ? error : found->error_max;
}

PORTABLE void compare_beside(enum dtype dtype, const struct compare_task *task, size_t index,
                             struct comparison *found)
{
    const double expected = element_read(dtype, task->expected, index);
    const double rounding = compare_rounding(dtype) * fabs(expected);
    const double off = fabs(element_read(dtype, task->output, index) - expected) - rounding;
    const double apart = fabs(element_read(dtype, task->other, index) - expected);

    if (apart > rounding && apart < INFINITY &&
        apart <= task->absolute + task->relative * fabs(expected)) {
        found->differing++;
        found->distance += off > 0 ? off * off : 0;
        found->other_distance += (apart - rounding) * (apart - rounding);
    }
}

/* dtype repeats the task's, so that a caller who passes a constant gets code for that type. */
PORTABLE void compare_element(enum dtype dtype, const struct compare_task *task, size_t index,
                              struct comparison *found)
{
    if (task->other) {
        compare_beside(dtype, task, index, found);
        return;
    }

    const double written = element_read(dtype, task->output, index);
    const double exact = element_read(dtype, task->expected, index);
    const double value = task->rule == TOLERANCE_SOL ? (float)written : written;
    const double expected = task->rule == TOLERANCE_NATIVE ? exact : (float)exact;
    const bool is_finite = fabs(value) < INFINITY;

    found->nonzero += value != 0;
    if (is_finite && fabs(expected) < INFINITY) {
        compare_finite(dtype, task, index, value, expected, found);
    } else if (task->allow_negative_infinity && expected == -INFINITY) {
        found->masked += value == -INFINITY;
        found->non_finite += value != -INFINITY;
    } else if (task->rule == TOLERANCE_FLASHINFER) {
        found->unchecked += is_finite;
        found->non_finite += !is_finite;
    } else {
        found->non_finite += !is_finite;
        found->expected_non_finite += !(fabs(expected) < INFINITY);
    }
}
