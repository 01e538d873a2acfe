/* What ties a package's code to its source's machine: what it installs, the versions that it pins,
 * and the paths that it names. The code is read and never run, so a tie that it computes is missed.
 */
#pragma once

#include "common/package/program.h"

#define TIES_UNNAMED "?" /* Stands for what it installs without spelling it out. */

enum tie {
    TIE_INSTALLS, /* Distributions, by their normal names. */
    TIE_PINS,     /* NAME==VERSION */
    TIE_PATHS,    /* Folders, such as /opt/cutlass. */
    TIE_COUNT
};

extern const char *const tie_names[];

/* Empty when zeroed. Each text is made of letters, digits and a few harmless marks. */
struct ties {
    struct strings of[TIE_COUNT];
};

void ties_find(const struct program *program, struct ties *ties); /* Adds those that are new. */
void ties_free(struct ties *ties);

bool ties_is_version(const char *text); /* Such as 4.4.0.dev0, which is safe in any file. */
