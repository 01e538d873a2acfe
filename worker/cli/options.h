/* The options that stand for settings, where several commands have them. */
#pragma once

#include "common/cli/command.h"
#include "worker/sandbox/sandbox.h"

extern const struct option folder_options[]; /* --dir and --metrics. */
extern const struct option sandbox_options[];

/* An option that was given replaces all the setting's values. */
void options_replace(const struct arguments *arguments, const char *option, struct strings *values);

/* The same for paths, which become absolute. */
void options_replace_paths(const struct arguments *arguments, const char *option,
                           struct strings *values);

/* Fails with ERROR_USAGE. */
MUST_CHECK int options_read_sandbox(const struct arguments *arguments,
                                    struct sandbox_settings *settings, struct error *err);
