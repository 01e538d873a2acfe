/* What `init` and `join` share: settings from a command line, and the worker's identity. */
#pragma once

#include "common/cli/command.h"
#include "proto/token.h"
#include "worker/machine/inventory.h"
#include "worker/machine/settings.h"

extern const struct option setup_options[]; /* All but --dir, --metrics and the sandbox's. */

/* Reads the folder's settings, if it has any, and puts the given ones in their place. The token
 * may be NULL; its coordinator goes before the folder's. The caller frees the settings either way.
 */
MUST_CHECK int setup_gather(const struct arguments *arguments, const char *folder,
                            const struct token *token, struct settings *settings,
                            struct error *err);

/* A new object with the name, the public keys and the names of the devices. */
json_t *setup_identity(const struct settings *settings, const struct worker_keys *keys,
                       const struct inventory *inventory);
