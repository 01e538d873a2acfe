/* How a campaign stands, for `status` and `enqueue`. */
#pragma once

#include "coordinator/cli/cli.h"

/* Prints the campaign, as text or with --json. After a wait, returns EXIT_SHORT when records are
 * short of the target. */
MUST_CHECK int campaign_view_show(const struct arguments *arguments, struct store *store,
                                  const char *name, bool waited, struct error *err);
