/* A Python environment of this machine, in which the front runs Python kernels. */
#pragma once

#include "worker/sandbox/sandbox.h"

#define PYTHON_DEFAULT_NAME "default"

struct python {
    char *name;
    char *interpreter;
    char *front;
    char *version;
    char *search_path; /* Its programs, those of its toolkit, our PATH, and the compilers. */
    char *toolkit;     /* CUDA's folder, where ours does not fit its PyTorch; or NULL. */
    json_t *software;  /* The framework, libraries, CUDA release and its toolkit's compiler. */
    struct mounts mounts;
};

/* Splits a setting such as "torch29=/opt/torch29/bin/python". The caller frees the name, which is
 * NULL if the setting has no such form. */
char *python_setting_name(const char *setting, const char **interpreter);

/* The absolute path of an interpreter that is given as a path or is on PATH. Its links are kept,
 * since they decide which virtual environment it is. The caller frees it. */
char *python_locate(const char *given, struct error *err);

/* Asks it, inside the sandbox, what it has, and waits for that. The caller frees it either way. */
MUST_CHECK int python_probe(const char *name, const char *interpreter,
                            const struct sandbox *sandbox, const struct toolchains *toolchains,
                            struct python *python, struct error *err);
void python_free(struct python *python);

/* The words that start the front, up to its command. */
void python_command(const struct python *python, const char *command, struct strings *argv);

/* "Python 3.12.3, pytorch 2.9.1, triton 3.5.0". The caller frees it. */
char *python_describe(const struct python *python);
