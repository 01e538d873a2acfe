/* Settings files: `name = value` lines. A comment starts with # or ;, at the start of a line or
 * after a space. A value in single or double quotes is taken as it stands, with no escapes. */
#pragma once

#include "common/base/text.h"

struct config_setting {
    const char *name;
    struct strings *values; /* Receives each value that the file gives. */
    bool repeats;
    bool required;
};

/* The list of settings ends with a zeroed one. An unknown, repeated or missing setting is refused
 * with the file's name and line, and an unknown one with the nearest name. */
MUST_CHECK int config_read(const char *path, const struct config_setting *settings,
                           struct error *err);
