/* One campaign on one simulated fleet. The devices and the store are made up. When trials stop, the
 * verdicts, levels, inquiries and placement are the product's own code. */
#pragma once

#include "coordinator/schedule/turn.h"
#include "tests/sim/noise.h"

enum {
    DEVICES_MAX = 8,
    RECORDS = 1000,
    PROBLEM_RECORDS = 20,
};

struct device {
    double factor; /* Of the true time. */
    bool wrong;    /* Every output is. */
    bool doubted;  /* In the end. */
};

struct record {
    double true_ns;
    double claimed_ns;
    bool ever_verified;
    struct standing standing; /* In the end. */
};

struct campaign {
    uint64_t seed;
    bool trusting; /* Every device starts as proven, and none is spot-checked. */
    int device_count;
    struct device devices[DEVICES_MAX];
    struct record records[RECORDS];
    long reruns;
    long spot_checks;
};

void campaign_run(struct campaign *campaign);
