/* KernelIndex's HTTP API. Nothing that it sends is trusted before its digest holds. */
#pragma once

#include "common/json/json_doc.h"
#include "coordinator/fetch/http.h"

#define API_DEFAULT_BASE "https://kernelindex.com/api/v1"

struct api {
    struct http *http;
    char *base;
    const char *key;
};

/* base may be NULL: then KI_API names it, or the default does. KI_API_KEY is the bearer key. */
struct api api_open(const char *base, void (*notify)(const char *line));
void api_close(struct api *api);

/* Downloads the newest export into the folder, unless it is there, and returns its path for the
 * caller to free. A download that was cut short is continued. */
char *api_fetch_export(struct api *api, const char *folder,
                       void (*progress)(void *context, int64_t done, int64_t total), void *context,
                       struct error *err);

/* A run's dossier, for intake. `run` is its id, its digest, or the URL of its page. */
json_t *api_fetch_run(struct api *api, const char *run, struct error *err);

/* Appends the entry file of a run's implementation, only if it has this digest. */
MUST_CHECK int api_fetch_source(struct api *api, const char *run_digest, const char *source_digest,
                                struct buffer *content, struct error *err);
