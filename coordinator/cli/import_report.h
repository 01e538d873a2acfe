/* The report of a command that imports several things, each whole or not at all. */
#pragma once

#include "coordinator/catalog/import.h"
#include "coordinator/cli/input_files.h"

/* Empty when zeroed. */
struct import_report {
    struct import_counts counts;
    struct input_faults refused, left_out;
};

void import_report_free(struct import_report *report);

/* Imports one, and says at once how it went. */
void import_report_add(const struct arguments *arguments, struct store *store,
                       const struct intake_source *source, struct input_progress *progress,
                       struct import_report *report);
void import_report_refuse(const char *name, const struct error *why, struct import_report *report);

/* Prints the report with --json, and returns the exit status. */
int import_report_finish(const struct arguments *arguments, const struct import_report *report);
