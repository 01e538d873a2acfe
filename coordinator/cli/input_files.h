/* The files that `import` and `digest` are given: folders, progress, and --skip-invalid. */
#pragma once

#include "common/terminal/meter.h"
#include "coordinator/cli/cli.h"
#include "coordinator/import/intake.h"

extern const struct option input_files_skip_option[];

/* Files or their parts that were not taken, and why. Empty when zeroed. */
struct input_faults {
    struct input_fault {
        char *name, *error;
    } * items;
    size_t count;
};

void input_faults_add(struct input_faults *faults, const char *name, const struct error *why);
json_t *input_faults_to_json(const struct input_faults *faults);
void input_faults_free(struct input_faults *faults);

/* One meter for all of a command's sources. When zeroed, it shows each source's own progress. */
struct input_progress {
    struct meter meter;
    int64_t done_bytes; /* Of the files before this one. */
    int64_t total_bytes;
};

/* The files of all operands, in order. */
MUST_CHECK int input_files_list(const struct arguments *arguments, struct strings *paths,
                                struct error *err);
struct input_progress input_files_measure(const struct strings *paths);

/* Shows one source's progress, and tells of each part that is left out. */
struct input_watch {
    struct intake_observer observer;
    const char *name;
    struct input_progress *progress;
    struct input_faults *left_out;
};

/* Returns the source, observed. The watch must stay where it is. */
struct intake_source input_files_watch(const struct arguments *arguments,
                                       const struct intake_source *source,
                                       struct input_faults *left_out,
                                       struct input_progress *progress, struct input_watch *watch);

/* Ends the progress. Returns true if the source failed, and --skip-invalid left it out. */
bool input_files_end(struct input_watch *watch, int result, const struct error *err);

/* Sums up what was left out. Returns EXIT_FAILED if that is all there was. */
int input_files_sum_up(const struct input_faults *left_out, int64_t manifests);
