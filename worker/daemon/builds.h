/* Which builds may run ahead of their jobs' turns, on the cores that all slots share, and whether
 * one was harmed by the others. A build is early if it starts before its job is next in line. */
#pragma once

#include "common/base/digest.h"
#include "worker/compile/shared_modules.h"
#include "worker/machine/headroom.h"

/* One attempt's. It has not started when zeroed. */
struct job_build {
    int64_t since_ms; /* 0 unless it runs. */
    bool early;
    bool crowded; /* It has run beside another, and one of them was early. */
    bool is_repeat;
    bool done;
};

/* A worker's, as counted in this turn. Empty when zeroed. */
struct builds {
    size_t running;
    size_t early;
    bool keep_clear;                       /* One is being made again, and needs the cores. */
    LIST(const struct digest *) solutions; /* Of the attempts that are being built, or are. */
    struct headroom headroom;
};

/* Starts a turn's count with the shared modules' builds, which no job waits for. */
void builds_recount(struct builds *builds, size_t modules);

/* Counts one that has started. The digest must last for the turn. */
void builds_count(struct builds *builds, const struct job_build *build,
                  const struct digest *solution);
void builds_free(struct builds *builds);

/* Both need room on the spare cores and in memory, and without it have the loop woken to ask again.
 * A module is asked for first: the jobs get their turns in any case. */
void builds_start_module(struct builds *builds, struct shared_modules *modules,
                         const cpu_set_t *spare, struct loop *loop);
bool builds_allow_early(struct builds *builds, const struct job_build *build,
                        const struct digest *solution, const cpu_set_t *spare, struct loop *loop);

void builds_note_crowding(const struct builds *builds,
                          struct job_build *build); /* While it runs. */

/* Whether our other builds may have taken the cores or the memory for lack of which it ended. Then
 * neither the package nor the machine is to be blamed, and it becomes a repeat that has not
 * started. */
bool job_build_put_off(struct job_build *build, bool by_fault);
