/* Which trial's exhibit of each case the independent check gets. worker/trial/exhibit.h says what
 * an exhibit is. */
#pragma once

#include "worker/trial/trial_event.h"

/* Empty when zeroed. */
struct exhibits {
    LIST(double) scores; /* By case: of the exhibit that is kept, or 0. */
};

/* Takes the exhibit of a case that has passed out of a trial's folder, and keeps it if it is drawn.
 * value_ns is the case's value in that trial. */
MUST_CHECK int exhibits_offer(struct exhibits *exhibits, const struct trial_event *event,
                              double value_ns, const char *trial_folder, const char *kept_folder,
                              struct error *err);
void exhibits_free(struct exhibits *exhibits);
