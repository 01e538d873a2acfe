/* The folder and the user of the worker that systemd runs. */
#pragma once

#include "common/cli/command.h"

/* The folder that --dir names, or the default one; the caller frees it. For the unit's folder, root
 * makes it if need be and becomes the unit's user, so that all it writes there is that user's.
 * Returns NULL with err filled when that fails. */
char *account_enter_folder(const struct arguments *arguments, struct error *err);

/* After `init`: tells on standard error how the folder's worker is started, where a unit is. */
void account_advise(const struct arguments *arguments, const char *folder);
