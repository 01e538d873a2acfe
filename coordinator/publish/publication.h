/* What an export says in public about a record, on KernelIndex's site. */
#pragma once

#include "coordinator/evidence/level.h"

enum {
    /* Devices that must find the same fault before a record is called out for it. */
    PUBLICATION_DISPUTING_DEVICES_MIN = 2
};

/* Zeroed when nothing is said. */
struct attestation {
    int devices;       /* That agree on the verdict. */
    int other_devices; /* That have a vote or a veto, and do not. */
    enum verdict verdict;
    double observed_ns; /* The geometric mean of their reruns; 0 for wrong outputs. */
    size_t first;       /* The place of the first of those in the history. */
};

/* The standing is the history's. */
struct attestation publication_attest(const struct history *history,
                                      const struct standing *standing);

/* Whether one of the history's reruns may be listed as a run of its own. The site ranks such a run,
 * so a match of a record that is not verified stays out too. */
bool publication_lists(const struct history *history, const struct standing *standing,
                       const struct evidence *rerun);

/* Whether the site takes this as the address of evidence, and a path can be added to it. */
bool publication_is_address(const char *url);
