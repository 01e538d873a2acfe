/* The report of a command that imports several things, each whole or not at all. */
#pragma once

#include "coordinator/cli/input_files.h"

json_t *import_report_start(void);

/* Imports one, and says at once how it went. */
void import_report_add(const struct arguments *arguments, struct store *store,
                     const struct intake_source *source, struct input_progress *progress,
                     json_t *report);
void import_report_refuse(const char *name, const struct error *why, json_t *report);

/* Prints the report with --json, and returns the exit status. */
int import_report_finish(const struct arguments *arguments, const json_t *report);
