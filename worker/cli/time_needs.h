/* What `time` finds on this machine for a package, where a worker would go by its settings. */
#pragma once

#include "common/package/package.h"
#include "worker/machine/inventory.h"

/* Adds the environment that `given` names, or with NULL that of REPRISE_PYTHON, else the first in
 * the default worker's settings, else python3. A name is one from those settings. */
MUST_CHECK int time_find_python(const char *given, struct inventory *inventory, struct error *err);

/* The paths of the problem's outside input files, by digest. It was read from `folder`. */
json_t *time_find_inputs(const struct problem *problem, const char *folder, struct error *err);
