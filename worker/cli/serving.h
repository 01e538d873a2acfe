/* What `run` and `join` share: from a folder with its settings to the worker's exit. */
#pragma once

#include "common/cli/command.h"
#include "proto/token.h"
#include "worker/daemon/service.h"

extern const struct option serving_options[];

MUST_CHECK int serving_read_lifetime(const struct arguments *arguments, struct lifetime *lifetime,
                                     struct error *err);

/* The spec has the folder, the settings and the lifetime. With a token, it first makes keys and
 * enrols, and only then writes the settings. Returns an exit status, or -1. */
MUST_CHECK int serving_run(const struct arguments *arguments, struct service_spec spec,
                           const struct token *token, struct error *err);
