/* A slot on which a control has failed. It takes no job until that control passes, or an operator
 * resumes the worker. */
#pragma once

#include "worker/control/control.h"

/* None when zeroed. */
struct outage {
    char *reason; /* NULL while the slot is in service. */
    struct control_spec spec;
    struct control *control; /* While it runs, the slot is not free. */
    int64_t due_ms;
    int64_t retry_ms;
};

void outage_begin(struct outage *outage, const struct control *failed);

/* Tries the control again only when the slot is `idle`. */
void outage_advance(struct outage *outage, bool idle, struct loop *loop);

void outage_end(struct outage *outage, const char *why); /* Does nothing without one. */
void outage_free(struct outage *outage);
