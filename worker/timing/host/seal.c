#include "worker/timing/host/seal.h"

#include <assert.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>

#include "common/package/cases.h"

/* Global, because a signal's handler takes no argument of ours. */
static struct {
    struct {
        void *memory;
        size_t size;
    } ranges[OPERANDS_MAX];
    atomic_size_t count;
    atomic_bool written;
    struct sigaction previous;
} seal;

static bool is_sealed(const void *address)
{
    for (size_t i = 0; i < seal.count; i++)
        if ((uintptr_t)address - (uintptr_t)seal.ranges[i].memory < seal.ranges[i].size)
            return true;
    return false;
}

/* Returning repeats the access: it then succeeds, or is the crash that it would have been. */
static void hold_writer(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (!is_sealed(info->si_addr)) {
        sigaction(number, &seal.previous, NULL);
        return;
    }
    seal.written = true;
    while (is_sealed(info->si_addr))
        poll(NULL, 0, 1);
}

int seal_add(void *memory, size_t size, struct error *err)
{
    const struct sigaction action = {.sa_sigaction = hold_writer, .sa_flags = SA_SIGINFO};
    struct sigaction before = action;

    assert(seal.count < OPERANDS_MAX);
    if (seal.count == 0 && sigaction(SIGSEGV, &action, &before) < 0)
        return FAIL_ERRNO(err, "cannot handle SIGSEGV");
    if (before.sa_sigaction != hold_writer)
        seal.previous = before;
    seal.ranges[seal.count].memory = memory;
    seal.ranges[seal.count].size = size;
    seal.count++;
    return mprotect(memory, size, PROT_READ) < 0 ? FAIL_ERRNO(err, "cannot seal an output") : 0;
}

bool seal_lift(void)
{
    if (seal.count == 0)
        return false;
    for (size_t i = 0; i < seal.count; i++)
        mprotect(seal.ranges[i].memory, seal.ranges[i].size, PROT_READ | PROT_WRITE);
    /* The handler stays: a writer may have faulted already, and not have had its signal yet. */
    seal.count = 0;
    return atomic_exchange(&seal.written, false);
}
