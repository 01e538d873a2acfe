/* The CUDA toolkit of the machine that runs us, which need not be the one that built us. */
#pragma once

#include "common/base/text.h"

/* Adds the folders where a toolkit's libraries may lie: those on LD_LIBRARY_PATH, and those of the
 * toolkit of CUDA_HOME, of the nvcc on PATH and of /usr/local/cuda. */
void toolkit_list_folders(struct strings *folders);
