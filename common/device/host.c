/* The CPU of the worker's own machine. */
#include <dlpack/dlpack.h>

#include "common/device/kind.h"

const struct device_traits host_traits = {
    .noun = "CPU",
    .own_profile = "reprise-host-v1",
    .architectures = (const char *const[]){"x86_64", "aarch64", NULL},
    .runs_python = true,
    .assumed_bytes_per_s = 5e9,
    .assumed_start_s = 0.05,
    .language = "c",
    .language_title = "C",
    .toolchain = "c",
    .compiler = "cc",
    .suffixes = (const char *const[]){".c", NULL},
    .flags_key = "cflags",
    .dlpack_type = kDLCPU,
};
