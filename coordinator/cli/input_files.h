/* The files that `import` and `digest` are given: folders, progress, and --skip-invalid. */
#pragma once

#include "common/terminal/meter.h"
#include "coordinator/cli/cli.h"
#include "coordinator/import/intake.h"

extern const struct option sources_skip_option[];

/* One meter for all of a command's sources. When zeroed, it shows each source's own progress. */
struct sources_progress {
    struct meter meter;
    int64_t done_bytes; /* Of the files before this one. */
    int64_t total_bytes;
};

/* The files of all operands, in order. */
MUST_CHECK int sources_list(const struct arguments *arguments, struct strings *paths,
                            struct error *err);
struct sources_progress sources_measure(const struct strings *paths);

/* Shows one source's progress, and tells of each part that is left out. */
struct source_watch {
    struct intake_observer observer;
    const char *name;
    struct sources_progress *progress;
    json_t *left_out; /* Borrowed; receives {name, error}. */
};

/* Returns the source, observed. The watch must stay where it is. */
struct intake_source sources_watch(const struct arguments *arguments,
                                   const struct intake_source *source, json_t *left_out,
                                   struct sources_progress *progress, struct source_watch *watch);

/* Ends the progress. Returns true if the source failed, and --skip-invalid left it out. */
bool sources_end(struct source_watch *watch, int result, const struct error *err);

/* Sums up what was left out. Returns EXIT_FAILED if that is all there was. */
int sources_sum_up(const json_t *left_out, int64_t manifests);
