/* How code for a kind of device is compiled, and let at the device. */
#pragma once

#include "common/device/kind.h"

/* Zeroed when the compiler is missing. */
struct compiler {
    char *path;
    char *version;         /* All that --version printed. */
    char summary[80];      /* "cc (Debian 12.2.0-14) 12.2.0", "nvcc 13.0.88" */
    char cuda_toolkit[16]; /* An environment's cudaToolkit, as "13.0"; or empty. */
};

/* Any member but the first two may be NULL. */
struct device_support {
    const char *missing_compiler; /* Why a build cannot start. */

    /* Adds the flags that make a shared library for a device of this architecture. */
    int (*add_flags)(const char *architecture, struct strings *argv, struct error *err);
    const char *link_flag; /* Follows the sources. */

    /* The toolkit's folder, whose bin/ has the compiler if PATH does not. A sandbox shows it. */
    const char *toolkit_variable;
    const char *toolkit_folder;

    /* Sets the summary, where the first line of the version makes a poor one. */
    void (*read_version)(struct compiler *compiler);

    /* Holds the id of the one device that a child may open, and is empty for all other children. */
    const char *visible_variable;

    /* These look at /dev and /proc under `root`, which is "" for the machine's own. The first adds
     * the files that the device needs, and is false when they may include another's. The second
     * gives its PCI address, for the caller to free, or NULL. */
    bool (*find_files)(const char *root, const char *id, struct strings *files);
    char *(*find_bus)(const char *root, const char *id);
};

#define DEVICE_DECLARE_SUPPORT(ID, name, ...) extern const struct device_support name##_support;
EACH_DEVICE_KIND(DEVICE_DECLARE_SUPPORT)

extern const struct device_support *const device_support[DEVICE_KIND_COUNT];
