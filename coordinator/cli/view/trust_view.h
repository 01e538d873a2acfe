/* The words for doubts, and for the trust in a device. */
#pragma once

#include "coordinator/campaign/listed_trust.h"

bool trust_view_is_unchecked(enum trust trust); /* It is trusted, though nothing has checked it. */

/* "unproven", "unchecked" or "proven"; "-" for a device that has had no job. */
const char *trust_view_word(enum trust trust);

struct label trust_view_bias(double bias); /* As in "+7.0%"; "-" for NAN. */

/* One sentence each, without its stop. The caller frees it. */
char *trust_view_describe_doubt(const struct listed_doubt *doubt);
char *trust_view_describe_device(const struct listed_device *device);

/* The first few, after an empty line. Nothing without any. */
void trust_view_print_doubts(const struct listed_doubts *doubts);
