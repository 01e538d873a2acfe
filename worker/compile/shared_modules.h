/* Modules that a library compiles on demand, kept once for each environment.
 *
 * A package's process that misses one leaves its recipe: the commands, and the sources that are not
 * the environment's. A process that sees nothing else of any package follows it, and the result is
 * kept under the recipe's digest, where packages can only read. So whatever a package asks for, it
 * reaches only those that ask for the very same. */
#pragma once

#include "worker/machine/python.h"
#include "worker/sandbox/child.h"

/* A worker's builds of them, which outlive the jobs that asked. Empty when zeroed. */
struct shared_modules {
    LIST(struct module_build) waiting;
    LIST(struct module_build) builds;
};

struct module_site {
    const struct python *python;
    const struct sandbox *sandbox;
    const char *shared_folder; /* The environment's. */
    const char *scratch_folder;
};

/* Queues the recipes in the outbox of a process that has ended. One for which the queue has no room
 * is left to the next process that misses its module. The Python environment, and what the sandbox
 * points to, must outlive the modules. */
void shared_modules_offer(struct shared_modules *modules, const struct module_site *site,
                          const char *outbox);

void shared_modules_start_next(struct shared_modules *modules); /* One must be waiting. */
void shared_modules_advance(struct shared_modules *modules, struct loop *loop);
void shared_modules_free(struct shared_modules *modules); /* Kills the builds. */
