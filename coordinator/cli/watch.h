/* The fleet at work: every slot's job and phase, reruns as they come, and how campaigns stand. On a
 * terminal it is redrawn in place, and elsewhere each change is a line. */
#pragma once

#include <stdio.h>

#include "coordinator/cli/cli.h"

struct watch_request {
    const char *campaign; /* Ends when it is done or nothing can run. With NULL, never. */
    bool from_start;      /* Also show the reruns that it has made already. */
    FILE *out;
};

/* *store may be replaced. */
MUST_CHECK int watch(const struct arguments *arguments, struct store **store,
                     const struct watch_request *request, struct error *err);

/* One look at a campaign, as text or with --json. After a wait, returns EXIT_SHORT when records are
 * short of the target. */
MUST_CHECK int watch_show_campaign(const struct arguments *arguments, struct store *store,
                                   const char *name, bool waited, double rate, struct error *err);
