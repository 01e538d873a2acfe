/* Which CPU cores each slot's trials get, and which are spare: for the worker itself, compilers and
 * held processes. docs/reference/worker.md has the rules. */
#pragma once

#include <sched.h>

#include "common/rerun/slot.h"

struct cores {
    cpu_set_t spare;
    cpu_set_t of_slot[SLOTS_MAX]; /* By the slot's index. */
    int claim_fd;                 /* Keeps other processes' host trials off our core; or 0. */
    LIST(int) share_fds;          /* The same for a share of the offered cores. */
};

/* Shares out the `offered` cores, looking at /sys and /proc under `root`, which is "" for the
 * machine's own. Where Slurm or a cgroup's quota gives us fewer than those, it first chooses so
 * many. Every set gets at least one core. */
void cores_share_out(const char *root, const cpu_set_t *offered, const struct slot_info *slots,
                     size_t slot_count, struct cores *cores);

/* The same with this machine, and the cores that this process may use. */
MUST_CHECK int cores_find(const struct slot_info *slots, size_t slot_count, struct cores *cores,
                          struct error *err);
void cores_free(struct cores *cores);

/* Whether work on the spare cores leaves the slot's trials alone. */
bool cores_are_apart(const struct cores *cores, int slot);

char *cores_describe(const cpu_set_t *set); /* As "0,1,4". The caller frees it. */
