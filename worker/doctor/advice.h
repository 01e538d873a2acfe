/* What `doctor` checks and suggests for a kind of device. Each function adds to a list of problems,
 * with doctor_problem(). */
#pragma once

#include "common/rerun/health.h"
#include "common/rerun/slot.h"

struct device_advice {
    void (*ask_for_compiler)(json_t *problems);
    const char *kernel_remedy; /* For when the test kernel fails. */

    /* For any kind but the host. The first counts the devices and gives none any work; a problem
     * that it adds keeps all from being examined. */
    int64_t (*count)(json_t *problems);
    void (*explain_probe)(const struct error *failure, json_t *problems);

    /* For a kind that has clocks: what rules out every profile, and what rules out one. */
    void (*check_slot)(const struct slot_info *slot, json_t *problems);
    void (*check_clocks)(const struct profile *profile, const struct slot_info *slot,
                         json_t *problems);

    /* For a kind that has health checks: what disturbed the test kernel. */
    void (*judge_health)(const struct slot_info *slot, const struct health *health,
                         json_t *problems);
};

#define DEVICE_DECLARE_ADVICE(ID, name, ...) extern const struct device_advice name##_advice;
EACH_DEVICE_KIND(DEVICE_DECLARE_ADVICE)

extern const struct device_advice *const device_advice[DEVICE_KIND_COUNT];
