/* A profile: a versioned way to measure. The shipped ones are in this folder's JSON files, and
 * docs/reference/timing.md explains each field. */
#pragma once

#include "common/device/kind.h"

enum input_values {
    INPUTS_SAME,
    INPUTS_FRESH
};
enum output_state {
    OUTPUTS_ZEROED,
    OUTPUTS_POISONED
};
enum statistic {
    STATISTIC_MEDIAN,
    STATISTIC_MEAN
};
enum aggregate {
    AGGREGATE_GEOMEAN,
    AGGREGATE_MEAN,
    AGGREGATE_LAST
};

extern const char *const statistic_names[];
extern const char *const aggregate_names[];

enum {
    PROFILE_SHIFT_STEP_BYTES = 256,
    BRIEF_FLUSH_BYTES = 256 << 20, /* Of most calls of a batch's check. */
    PROFILE_CALLS_PER_SAMPLE_MAX = 64,
    PROFILE_GRAPH_CALLS_MAX = 256,
    PROFILE_SAMPLES_MAX = 1000, /* Over all rounds, so that a job's samples fit in one result. */
};

/* When sampling stops early. Zeroed, it never does. */
struct adaptive {
    size_t samples_min;
    double error; /* The standard error, as a share of the mean. */
    int64_t timed_ms_max;
    int64_t wall_ms_min;
    int64_t wall_ms_max;
};

/* Both are 0 for a device that is not locked. */
struct clocks {
    int64_t sm_mhz;
    int64_t memory_mhz;
};

/* A view of a document, which it borrows. */
struct profile {
    json_t *document;
    struct digest digest;
    const char *name;
    enum device_kind device;
    enum timer timer;
    bool trace_api;
    bool run_ahead;
    enum input_values inputs;
    enum output_state outputs;
    size_t flush_l2_multiple;
    size_t flush_bytes;
    bool flush_random;
    bool reset_persisting;
    size_t shift_bytes_min;
    size_t shift_bytes_max;
    size_t checks;
    size_t later_checks; /* In their place, once a case has passed a trial. */
    bool inputs_from_checks;
    size_t rounds;
    size_t warmup;  /* In a round; the most, with warmup_ms. */
    size_t samples; /* In a round; the most, with samples_ms or an adaptive rule. */
    size_t warmup_ms;
    size_t samples_ms;
    struct adaptive adaptive;
    size_t calls_per_sample; /* The most, with sample_input_bytes. */
    size_t sample_input_bytes;
    size_t graph_ms;
    enum statistic statistic;
    enum aggregate aggregate;
    double band;
};

/* An unknown field is refused: measuring without it would be measuring something else. */
MUST_CHECK int profile_decode(json_t *document, struct profile *profile, struct error *err);

/* The shipped profiles. Their views last until the returned list is released. */
json_t *profile_load_shipped(void);
MUST_CHECK int profile_find(const json_t *shipped, const char *name, struct profile *profile,
                            struct error *err);
const char *profile_own_name(enum device_kind device);

/* Whether call after call gets the very same arguments: the same values at the same addresses. */
bool profile_keeps_arguments(const struct profile *profile);

/* The clocks for a product or a device name. False when the profile locks clocks and has none
 * for this one. */
bool profile_clocks(const struct profile *profile, const char *product, struct clocks *clocks);

bool clocks_locked(const struct clocks *clocks);
bool clocks_near(int64_t read_mhz, int64_t wanted_mhz);
bool clocks_match(const struct clocks *found, const struct clocks *wanted);
struct label clocks_describe(const struct clocks *clocks); /* "clocks locked at 1500/3996 MHz" */
struct clocks clocks_decode(const json_t *value);
json_t *clocks_encode(const struct clocks *clocks); /* null when not locked. */

extern const struct json_schema clocks_schema;
