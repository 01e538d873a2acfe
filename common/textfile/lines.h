/* The lines of a text file that a person wrote, in any form that encoding.h takes. */
#pragma once

#include "common/base/text.h"

/* Adds every line of the file, or of standard input for "-", as UTF-8 without its end and without
 * the spaces around it, non-breaking ones included. Empty lines are added too, so line N is item
 * N - 1. Errors name the file. */
MUST_CHECK int lines_read(const char *path, size_t bytes_max, struct strings *lines,
                          struct error *err);
