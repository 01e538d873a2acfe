/* An NVIDIA GPU. */
#include <dlpack/dlpack.h>

#include "common/device/kind.h"

const struct device_traits cuda_traits = {
    .noun = "GPU",
    .own_profile = "reprise-cuda-v1",
    .vendor = "nvidia",
    .has_clocks = true,
    .has_flush = true,
    .has_health_checks = true,
    .runs_python = true,
    .assumed_bytes_per_s = 7e12, /* A B200's. */
    .assumed_start_s = 2,
    .language = "cuda_cpp",
    .language_title = "CUDA",
    .toolchain = "cuda",
    .compiler = "nvcc",
    .suffixes = (const char *const[]){".c", ".cu", ".cpp", NULL},
    .flags_key = "cuda_cflags",
    .dlpack_type = kDLCUDA,
    .out_of_memory_status = 2, /* In the runtime and the driver alike. */
};
