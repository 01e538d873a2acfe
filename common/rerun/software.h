/* The versions in an environment's `software`, and how near they are to those that are wanted. */
#pragma once

#include "common/json/json_doc.h"

/* A library's version, wherever the software states it, or NULL. "cuda" is the toolkit that the
 * libraries were built with, and "nvcc" is the compiler's. */
const char *software_version(const json_t *software, const char *name);

/* Whether a version, which may be NULL, starts with all the parts of the wanted one: 2.9.1+cu130 is
 * 2.9 and 2.9.1, and 2.90 is neither. */
bool version_is(const char *version, const char *wanted);

/* 0 for the wanted version, 1 for another with its major and minor, and else 2. */
int version_distance(const char *version, const char *wanted);
