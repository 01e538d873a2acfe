/* Secret seeds. Where no seed would change a case's inputs, as when they come from files, a stored
 * result would pass. So there an odd seed varies the floating-point ones. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

uint64_t seed_for_sample(void); /* It leaves fixed inputs as they are. */
uint64_t seed_for_check(void);

/* That of one call of a sample. */
uint64_t seed_of_call(uint64_t seed, size_t index);

bool seed_varies(uint64_t seed);

/* From 0 to before `count`. */
size_t seed_choose(size_t count);
