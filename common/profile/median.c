#include "common/profile/median.h"

#include <assert.h>
#include <stdbool.h>
#include <string.h>

#include "common/base/alloc.h"

enum {
    FEW_MAX = 256,
    ROUNDS_MAX = 48 /* Only an order that is made to defeat the pivots needs more. */
};

static int compare_doubles(const void *a, const void *b)
{
    const double left = *(const double *)a;
    const double right = *(const double *)b;

    return (left > right) - (left < right);
}

/* Moves the values below the pivot, or up to it, to the front, and counts them. It has no branch
 * that depends on a value, which with noise would be mispredicted half the time. */
static inline size_t partition(double *values, size_t count, double pivot, bool with_equal)
{
    size_t front = 0;

    for (size_t i = 0; i < count; i++) {
        const double value = values[i];

        values[i] = values[front];
        values[front] = value;
        front += with_equal ? value <= pivot : value < pivot;
    }
    return front;
}

/* Puts the value of that rank in its place, with none larger before it. */
static void select_rank(double *values, size_t count, size_t rank)
{
    for (int round = 0; round < ROUNDS_MAX; round++) {
        const double pivot = values[count / 2];
        const size_t below = partition(values, count, pivot, false);

        if (rank < below) {
            count = below;
            continue;
        }

        const size_t passed = below + partition(values + below, count - below, pivot, true);
        if (rank < passed)
            return;
        values += passed;
        count -= passed;
        rank -= passed;
    }
    qsort(values, count, sizeof(double), compare_doubles);
}

double median_of(const double *values, size_t count)
{
    double few[FEW_MAX];
    AUTO_FREE double *many = count > FEW_MAX ? xcalloc(count, sizeof(double)) : NULL;
    double *copy = memcpy(many ? many : few, values, count * sizeof(double));
    const size_t middle = count / 2;

    assert(count > 0);
    select_rank(copy, count, middle);

    double lower = copy[count % 2 ? middle : 0];
    for (size_t i = 1; i < middle; i++)
        lower = copy[i] > lower ? copy[i] : lower;
    return (lower + copy[middle]) / 2;
}
