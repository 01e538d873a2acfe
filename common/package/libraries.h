/* The Python libraries whose versions a worker advertises, and that placement waits for. */
#pragma once

#include "common/package/program.h"

struct python_library {
    const char *name;         /* As environments and needs have it: "pytorch". */
    const char *module;       /* As it is imported: "torch". */
    const char *distribution; /* As it is installed: "torch". */
    const char *release;      /* To install where nothing names one; NULL if sources' dates do. */
    bool unpublished;         /* Its makers have not put it on the package index. */
};

enum {
    PYTHON_LIBRARY_COUNT = 10
};

extern const struct python_library
    python_libraries[PYTHON_LIBRARY_COUNT + 1]; /* The last is zeroed. */

const struct python_library *libraries_by_distribution(const char *name); /* Or NULL. */

/* Adds the names that the list lacks of those that the program's binding or languages take, or
 * that its entry file imports unconditionally. */
void libraries_of_program(const struct program *program, struct strings *names);
