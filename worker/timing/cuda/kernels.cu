/* The GPU's loops over whole tensors. What they do to an element is shared with the host. */
#include "worker/timing/compare.h"
#include "worker/timing/fill.h"
#include "worker/timing/normal.h"

#define KERNEL extern "C" __global__ void

static __device__ size_t first_index()
{
    return static_cast<size_t>(blockIdx.x) * blockDim.x + threadIdx.x;
}

static __device__ size_t thread_count()
{
    return static_cast<size_t>(gridDim.x) * blockDim.x;
}

static __device__ unsigned long long *as_atomic(void *address)
{
    return static_cast<unsigned long long *>(address);
}

static __device__ void add_count(uint64_t *total, uint64_t count)
{
    if (count > 0)
        atomicAdd(as_atomic(total), count);
}

static __device__ uint64_t now_ns()
{
    uint64_t time;

    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

KERNEL reprise_fill(struct fill_task task)
{
    for (size_t i = first_index(); i < task.word_count; i += thread_count())
        task.words[i] = fill_word(task.dtype, task.table, task.seed, i);
}

/* Whole vectors, and single bytes before the first and after the last. */
KERNEL reprise_set(uint8_t *to, size_t size, uint8_t byte)
{
    const size_t to_boundary = -reinterpret_cast<uintptr_t>(to) % sizeof(uint4);
    const size_t head = to_boundary < size ? to_boundary : size;
    const size_t vectors = (size - head) / sizeof(uint4);
    const size_t tail_at = head + vectors * sizeof(uint4);
    const unsigned word = byte * 0x01010101U;

    for (size_t i = first_index(); i < vectors; i += thread_count())
        reinterpret_cast<uint4 *>(to + head)[i] = make_uint4(word, word, word, word);
    if (first_index() < head)
        to[first_index()] = byte;
    if (tail_at + first_index() < size)
        to[tail_at + first_index()] = byte;
}

/* A thread's numbers lie a grid apart, as those of torch.randn do. */
KERNEL reprise_normal(float *to, size_t count, uint64_t seed)
{
    for (size_t i = first_index(); i < count; i += NORMAL_GROUP * thread_count()) {
        float values[NORMAL_GROUP];

        normal_group(seed, i, values);
        for (size_t k = 0; k < NORMAL_GROUP; k++)
            if (i + k * thread_count() < count)
                to[i + k * thread_count()] = values[k];
    }
}

KERNEL reprise_compare(struct compare_task task, struct comparison *total)
{
    struct comparison found = {};

    for (size_t i = first_index(); i < task.count; i += thread_count())
        compare_element(task.dtype, &task, i, &found);
    add_count(&total->mismatched, found.mismatched);
    add_count(&total->non_finite, found.non_finite);
    add_count(&total->nonzero, found.nonzero);
    add_count(&total->expected_non_finite, found.expected_non_finite);
    add_count(&total->expected_nonzero, found.expected_nonzero);
    add_count(&total->masked, found.masked);
    add_count(&total->unchecked, found.unchecked);
    add_count(&total->differing, found.differing);
    if (found.differing > 0) {
        atomicAdd(&total->distance, found.distance);
        atomicAdd(&total->other_distance, found.other_distance);
    }

    /* Positive doubles have the same order as their bits. */
    if (found.error_max > 0)
        atomicMax(as_atomic(&total->error_max),
                  static_cast<unsigned long long>(__double_as_longlong(found.error_max)));
}

KERNEL reprise_spin(uint64_t span_ns)
{
    const uint64_t start_ns = now_ns();

    while (now_ns() - start_ns < span_ns)
        continue;
}
