/* `package add` on a whole checkout. */
#pragma once

#include "coordinator/cli/cli.h"

bool checkout_is_at(const char *root);

/* Adds it in one transaction, and reports. Returns an exit status, or -1. */
MUST_CHECK int checkout_add(const struct arguments *arguments, const char *root, struct error *err);
