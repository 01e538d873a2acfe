/* The size of the cases that a record's rerun times, from its workload and its claim. No package is
 * needed. A source's table `shapes` has what a task's workload does not say. */
#pragma once

#include "coordinator/campaign/plan.h"

struct case_shape {
    double bytes;      /* Of one call's inputs. */
    double host_bytes; /* Those of them that stay on the host. */
    double call_s;

    /* Beside the time that it takes to move the bytes. */
    double inputs_s;
    double reference_s;
};

/* What a problem's solutions usually compile while they have the device. */
enum late_compiler {
    COMPILER_USUAL, /* Nothing, since their builds rehearse them. */
    COMPILER_CUTE,
    COMPILER_HELION,
    COMPILER_FLASHINFER,
};

/* Empty when zeroed. The caller frees the cases' items. */
struct shapes {
    LIST(struct case_shape) cases;
    bool is_task;
    enum late_compiler compiler;
};

/* Adds the cases of a plan that has a profile. Fails only when the database does. */
MUST_CHECK int shapes_add(struct catalog *catalog, const struct plan *plan, struct shapes *shapes,
                          struct error *err);
