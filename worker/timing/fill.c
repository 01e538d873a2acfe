#include "worker/timing/fill.h"

#include "common/base/alloc.h"
#include "worker/timing/element.h"

#define FP8_SIZE_MAX 2.0

enum {
    WIDE_INTEGER_VALUES = 2048
};

/* The standard normal's value that has this share of it above, by Newton's method from a guess
 * between 0 and that value. */
static double normal_with_tail(double share, double guess)
{
    double step;

    do {
        step = (erfc(guess * M_SQRT1_2) / 2 - share) * sqrt(2 * M_PI) * exp(guess * guess / 2);
        guess += step;
    } while (fabs(step) > 1e-7);
    return guess;
}

static void store_normal(enum dtype dtype, union fill_table *table, size_t index, double value)
{
    if (dtype_bytes(dtype) == 1)
        value = fmax(-FP8_SIZE_MAX, fmin(value, FP8_SIZE_MAX));
    if (dtype_bytes(dtype) > sizeof(*table->codes))
        table->edges[index] = (float)value;
    else
        table->codes[index] = (uint16_t)element_encode(dtype, value);
}

static void make_normal(enum dtype dtype, union fill_table *table)
{
    const size_t count = FILL_QUANTILES + (dtype_bytes(dtype) > sizeof(*table->codes));
    double value = 0;

    for (size_t upper = count / 2; upper < count; upper++) {
        const size_t lower = count - 1 - upper;

        value = normal_with_tail(((double)lower + 0.5) / (double)count, value);
        store_normal(dtype, table, lower, -value);
        store_normal(dtype, table, upper, value);
    }
}

static void make_uniform(enum dtype dtype, union fill_table *table)
{
    for (int i = 0; i < FILL_QUANTILES; i++) {
        if (dtype == DTYPE_BOOL)
            table->codes[i] = (uint16_t)(i % 2);
        else if (dtype_bytes(dtype) == 1)
            table->codes[i] = (uint8_t)i;
        else
            table->codes[i] = (uint16_t)(i % WIDE_INTEGER_VALUES - WIDE_INTEGER_VALUES / 2);
    }
}

void fill_table_make(enum dtype dtype, union fill_table *table)
{
    memset(table, 0, sizeof(*table));
    if (element_is_float(dtype))
        make_normal(dtype, table);
    else
        make_uniform(dtype, table);
}

const union fill_table *fill_tables_get(struct fill_tables *tables, enum dtype dtype)
{
    if (!tables->made[dtype]) {
        tables->made[dtype] = xcalloc(1, sizeof(union fill_table));
        fill_table_make(dtype, tables->made[dtype]);
    }
    return tables->made[dtype];
}

void fill_tables_free(struct fill_tables *tables)
{
    for (size_t i = 0; i < DTYPE_COUNT; i++)
        free(tables->made[i]);
    *tables = (struct fill_tables){0};
}
