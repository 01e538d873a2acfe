/* What `fetch` and `sync` share. */
#pragma once

#include "coordinator/cli/cli.h"
#include "coordinator/fetch/api.h"

extern const struct option fetching_api_option[];

struct api fetching_open(const struct arguments *arguments);

/* Downloads the newest export into the user's cache, with a meter. The caller frees its path. */
char *fetching_export(struct api *api, struct error *err);
