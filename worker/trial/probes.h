/* Calls on new inputs, which show whether a case's samples were the time of its work. */
#pragma once

#include "worker/trial/sampler.h"

/* Events read up to longest_ns around samples whose spans were about span_ns. Fails unless the
 * difference proves to be the host's time. */
MUST_CHECK int probes_explain_untraced(struct sampler *sampler, int64_t span_ns, int64_t longest_ns,
                                       struct error *err);

/* For samples that shared their inputs, and took usual_ns. Fails if the solution gains by that. */
MUST_CHECK int probes_test_memory(struct sampler *sampler, double usual_ns, struct error *err);
