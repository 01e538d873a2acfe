/* The compilers of this machine. */
#pragma once

#include "common/profile/profile.h"

/* Zeroed when the compiler is missing. */
struct compiler {
    char *path;
    char *version;    /* All that --version printed. */
    char summary[80]; /* "cc (Debian 12.2.0-14) 12.2.0", "nvcc 13.0.88" */
    char release[16]; /* Of nvcc: "13.0" */
};

struct toolchains {
    struct compiler c;
    struct compiler cxx;
    struct compiler cuda;
    struct digest cpu;     /* Of the model and its features, on which -march=native depends. */
    struct digest headers; /* As headers_identify() gives it. */
};

/* Looks for cc and c++ on PATH, and for nvcc there, under CUDA_HOME and under /usr/local/cuda. It
 * runs each to learn its version, and waits for that. */
void toolchains_find(struct toolchains *toolchains);
void toolchains_free(struct toolchains *toolchains);

const char *toolchains_search_path(void); /* Our PATH, or the usual one. */

/* Adds the folders of a list such as PATH, which may be NULL. */
void toolchains_split_path(const char *list, struct strings *folders);

const struct compiler *toolchains_for(const struct toolchains *toolchains, enum device_kind device);
