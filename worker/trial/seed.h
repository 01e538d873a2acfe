/* Secret seeds. Where every input of a case comes from a file or is a scalar, no seed would change
 * them, and a stored result would pass. So an odd seed varies the floating-point ones. */
#pragma once

#include "common/package/cases.h"

uint64_t seed_for_sample(void); /* It leaves files as they are. */
uint64_t seed_for_check(void);

/* That of one call of a sample. */
uint64_t seed_of_call(uint64_t seed, size_t index);

bool seed_varies_files(const struct problem_case *resolved, uint64_t seed);

/* From 0 to before `count`. */
size_t seed_choose(size_t count);
