/* GET over HTTP or HTTPS. A 429, a 5xx and a broken connection are tried again, with back-off. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/buffer.h"

struct http;

/* notify() gets a line for the operator before each wait. */
struct http *http_new(void (*notify)(const char *line));
void http_destroy(struct http *http); /* Accepts NULL. */

/* Whether the last request failed as any other would: there is no server, or it turns us away. */
bool http_is_shut_out(const struct http *http);

/* The bearer key may be NULL. Once the server has refused it as spent or invalid, requests go
 * without it. A 404 fails with ERROR_NOT_FOUND. */
MUST_CHECK int http_get(struct http *http, const char *url, const char *bearer, size_t bytes_max,
                        struct buffer *body, struct error *err);

/* Where the URL redirects to, or the URL itself. The caller frees it. */
char *http_locate(struct http *http, const char *url, const char *bearer, struct error *err);

/* Continues the file from its end, or starts it anew when the server cannot. What has arrived is
 * kept after a failure. progress() gets the bytes so far, and the total or 0. */
MUST_CHECK int http_download(struct http *http, const char *url, const char *bearer,
                             const char *path, int64_t bytes_max,
                             void (*progress)(void *context, int64_t done, int64_t total),
                             void *context, struct error *err);
