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

/* Runs the command of --then, also after a failure: a host that cannot work costs as much as one
 * that has finished. It takes and returns an exit status, or -1. serving_run() calls it. */
MUST_CHECK int serving_end(const struct arguments *arguments, int result, struct error *err);
