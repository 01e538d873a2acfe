/* A checkout of reference-kernels, which has KernelBot's tasks. */
#pragma once

#include "coordinator/sources/checkout_import.h"

/* Pairs each record's fetched submission with its task: as it was on the record's date where the
 * checkout's history has it, and else as it is. */
MUST_CHECK int kernelbot_import(struct checkout_import *checkout, struct error *err);

bool kernelbot_is_at(const char *root);

/* Reads one submission, and no problem: each record's date chooses that. */
MUST_CHECK int kernelbot_read_package(const char *root, const char *solution_file,
                                      struct package_folder *package, bool *edited,
                                      struct error *err);
