/* The kernels of worker/timing/cuda/kernels.cu, around the same inline functions. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/standin/standin.h"
#include "worker/timing/compare.h"
#include "worker/timing/fill.h"

enum {
    PREPARE_NS = 2000,
    SET_BYTES_PER_NS = 4096,
    NORMAL_BYTES_PER_NS = 2048,
    PAGE_BYTES = 4096,
};

static uint64_t reprise_fill(void **parameters)
{
    const struct fill_task task = *(const struct fill_task *)parameters[0];

    standin_require(task.table, sizeof(*task.table), __func__);
    standin_require(task.words, task.word_count * FILL_WORD_BYTES, __func__);
    standin_touch(task.words, task.word_count * FILL_WORD_BYTES);
    for (size_t i = 0; i < task.word_count; i++)
        task.words[i] = fill_word(task.dtype, task.table, task.seed, i);
    return PREPARE_NS;
}
STANDIN_KERNEL(reprise_fill, sizeof(struct fill_task))

static void write_over(void *to, size_t size, const char *kernel)
{
    standin_require(to, size, kernel);
    standin_touch(to, size);
    if (standin_number("tell_kernels", 0))
        dprintf(STDERR_FILENO, "wrote %zu bytes\n", size);
}

static uint64_t reprise_set(void **parameters)
{
    void *to = *(void **)parameters[0];
    const size_t size = *(const size_t *)parameters[1];
    const uint8_t byte = *(const uint8_t *)parameters[2];

    write_over(to, size, __func__);

    /* Dropping pages zeroes them, so that a flush of gigabytes costs the host nothing. */
    if (byte != 0 || ((uintptr_t)to | size) % PAGE_BYTES || madvise(to, size, MADV_DONTNEED) < 0)
        memset(to, byte, size);
    return PREPARE_NS + size / SET_BYTES_PER_NS;
}
STANDIN_KERNEL(reprise_set, sizeof(void *), sizeof(size_t), sizeof(uint8_t))

/* Nothing reads a flush, so the host is spared its gigabytes of numbers. */
static uint64_t reprise_normal(void **parameters)
{
    void *to = *(void **)parameters[0];
    const size_t size = *(const size_t *)parameters[1] * sizeof(float);

    write_over(to, size, __func__);
    return PREPARE_NS + size / NORMAL_BYTES_PER_NS;
}
STANDIN_KERNEL(reprise_normal, sizeof(void *), sizeof(size_t), sizeof(uint64_t))

static uint64_t reprise_compare(void **parameters)
{
    const struct compare_task task = *(const struct compare_task *)parameters[0];
    struct comparison *total = *(struct comparison **)parameters[1];

    standin_require(task.output, task.count * dtype_bytes(task.dtype), __func__);
    standin_require(task.expected, task.count * dtype_bytes(task.dtype), __func__);
    standin_require(total, sizeof(*total), __func__);
    for (size_t i = 0; i < task.count; i++)
        compare_element(task.dtype, &task, i, total);
    return PREPARE_NS;
}
STANDIN_KERNEL(reprise_compare, sizeof(struct compare_task), sizeof(void *))

static uint64_t reprise_spin(void **parameters)
{
    return *(const uint64_t *)parameters[0];
}
STANDIN_KERNEL(reprise_spin, sizeof(uint64_t))
