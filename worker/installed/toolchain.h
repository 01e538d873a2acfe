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

/* Whether there is an nvcc of another major version than this CUDA release, which may be NULL. */
bool toolchains_nvcc_differs(const struct toolchains *toolchains, const char *cuda);

/* Finds an nvcc for that release in a folder such as cuda-13.1, beside our own toolkit or in
 * /usr/local: that of the same minor version, or else the newest of the major one. Returns the
 * toolkit's folder, or NULL. The caller frees it, and the compiler's texts. */
char *toolchains_find_nvcc(const struct toolchains *toolchains, const char *cuda,
                           struct compiler *nvcc);

/* The toolkit's folder as the kind's variable names it, or NULL. */
const char *toolchains_named_toolkit(enum device_kind kind);
