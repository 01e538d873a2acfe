/* A checkout of flashinfer-trace: definitions/, solutions/, and workloads/ or traces/workloads/,
 * with files at any depth. */
#pragma once

#include "coordinator/sources/checkout_import.h"

bool flashinfer_is_at(const char *root);

/* Binds each solution to the records that have its digest and are of its definition. */
MUST_CHECK int flashinfer_import(struct checkout_import *checkout, struct error *err);

/* Reads one solution, looked for under root and then from here, with its problem. The caller frees
 * the package either way. */
MUST_CHECK int flashinfer_read_package(const char *root, const char *solution_file,
                                       struct package_folder *package, bool *edited,
                                       struct error *err);
