/* The compilers of this machine. */
#pragma once

#include "worker/support/support.h"

struct toolchains {
    struct compiler of_kind[DEVICE_KIND_COUNT];
    struct compiler cxx;
    struct digest cpu;     /* Of the model and its features, on which -march=native depends. */
    struct digest headers; /* As headers_identify() gives it. */
};

/* Looks for each compiler on PATH, and then in its toolkit's folders. It runs each to learn its
 * version, and waits for that. */
void toolchains_find(struct toolchains *toolchains);
void toolchains_free(struct toolchains *toolchains);

/* The toolkit's folder as the kind's variable names it, or NULL. */
const char *toolchains_named_toolkit(enum device_kind kind);
