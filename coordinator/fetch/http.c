#include "coordinator/fetch/http.h"

#include <curl/curl.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/json/json_doc.h"

enum {
    TRIES_MAX = 6,
    FIRST_WAIT_MS = 500,
    WAIT_MS_MAX = 120000,
    STALL_S = 60,
    REDIRECTS_MAX = 5,
    PROBLEM_BYTES_MAX = 65536,
};

struct http {
    CURL *curl;
    void (*notify)(const char *line);
    bool key_refused;
    bool shut_out;
};

/* A successful body goes to `body`, or to `fd`, or nowhere. */
struct http_request {
    CURL *curl;
    const char *url;
    const char *bearer;
    bool follows;
    int64_t bytes_max;
    struct buffer *body;
    int fd;
    void (*progress)(void *context, int64_t done, int64_t total);
    void *context;

    int64_t start;
    int64_t received; /* Counted from the start of the file. */
    bool unreached;
    struct buffer problem;
    struct error refusal; /* Why we stopped the transfer ourselves. */
};

struct http *http_new(void (*notify)(const char *line))
{
    struct http *http = xcalloc(1, sizeof(*http));

    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK || !(http->curl = curl_easy_init()))
        abort();
    http->notify = notify;
    return http;
}

void http_destroy(struct http *http)
{
    if (!http)
        return;
    curl_easy_cleanup(http->curl);
    curl_global_cleanup();
    free(http);
}

static long status_of(CURL *curl)
{
    long status = 0;

    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static int keep(struct http_request *request, const char *data, size_t size, struct error *err)
{
    curl_off_t length = 0;

    if (!request->body && !request->fd)
        return FAIL(err, "the body is not wanted");
    if ((int64_t)size > request->bytes_max - request->received)
        return FAIL(err, "the reply is larger than the limit of %s bytes",
                    text_count(request->bytes_max).text);
    if (request->body)
        buffer_append(request->body, data, size);
    else if (file_write_all(request->fd, data, size) < 0)
        return FAIL_ERRNO(err, "cannot save the reply");
    request->received += (int64_t)size;
    curl_easy_getinfo(request->curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    if (request->progress)
        request->progress(request->context, request->received,
                          length > 0 ? request->start + length : 0);
    return 0;
}

static size_t on_data(char *data, size_t unit, size_t count, void *context)
{
    struct http_request *request = context;
    const size_t size = unit * count;

    if (status_of(request->curl) < 300)
        return keep(request, data, size, &request->refusal) < 0 ? 0 : size;
    buffer_append(&request->problem, data, size);
    return request->problem.size > PROBLEM_BYTES_MAX ? 0 : size;
}

static CURLcode perform(struct http_request *request)
{
    CURL *curl = request->curl;

    request->start = request->fd ? lseek(request->fd, 0, SEEK_END) : 0;
    request->received = request->start;
    buffer_truncate(&request->problem, 0);
    if (request->body)
        buffer_truncate(request->body, 0);
    curl_easy_reset(curl);
    curl_easy_setopt(curl, CURLOPT_URL, request->url);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "reprise/" REPRISE_VERSION);
#if LIBCURL_VERSION_NUM >= 0x075500
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
#else
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, (long)request->follows);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, (long)REDIRECTS_MAX);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)STALL_S);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)STALL_S);
    curl_easy_setopt(curl, CURLOPT_RESUME_FROM_LARGE, (curl_off_t)request->start);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_data);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, request);
    /* Given this way, the key is not passed on to another host by a redirect. */
    if (request->bearer) {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, request->bearer);
    }
    return curl_easy_perform(curl);
}

static bool is_passing_fault(CURLcode code)
{
    return code == CURLE_COULDNT_CONNECT || code == CURLE_OPERATION_TIMEDOUT ||
           code == CURLE_PARTIAL_FILE || code == CURLE_GOT_NOTHING || code == CURLE_SEND_ERROR ||
           code == CURLE_RECV_ERROR || code == CURLE_HTTP2_STREAM;
}

/* Returns 0 when it is done, and 1 or -1, with err filled, when another try may or may not help. */
static int try_once(struct http_request *request, struct error *err)
{
    CURLcode code = perform(request);
    struct error ignored;

    /* The server takes no ranges, or its file is shorter than ours. */
    if (request->start > 0 && (status_of(request->curl) == 416 ||
                               (code == CURLE_RANGE_ERROR && status_of(request->curl) < 300))) {
        if (ftruncate(request->fd, 0) < 0)
            return FAIL_ERRNO(err, "cannot start the download anew");
        code = perform(request);
    }

    const long status = status_of(request->curl);
    request->unreached = code == CURLE_COULDNT_CONNECT || code == CURLE_COULDNT_RESOLVE_HOST;
    if (status >= 400) {
        json_auto_t *problem =
            json_doc_parse(request->problem.data, request->problem.size, 1, &ignored);
        const char *detail = json_doc_text_or(problem, "detail", json_doc_text(problem, "title"));

        error_set(err, status == 404 ? ERROR_NOT_FOUND : ERROR_FAILED, "HTTP %ld%s%.300s", status,
                  detail ? ": " : "", detail ? detail : "");
        return status == 429 || status >= 500 ? 1 : -1;
    }
    if (status > 0 && !request->follows)
        return 0;
    if (code == CURLE_OK)
        return status < 300 ? 0 : FAIL(err, "HTTP %ld, with nowhere to go", status);
    error_set(err, ERROR_FAILED, "%s",
              *request->refusal.text ? request->refusal.text : curl_easy_strerror(code));
    return is_passing_fault(code) ? 1 : -1;
}

static int try_patiently(struct http *http, struct http_request *request, struct error *err)
{
    for (int failures = 0;;) {
        const int result = try_once(request, err);
        curl_off_t asked_s = 0;

        if (result <= 0)
            return result;
        /* A download that got further has earned its tries again. */
        failures = request->fd && request->received > request->start && request->start > 0
                       ? 1
                       : failures + 1;
        if (failures == TRIES_MAX)
            return FAIL_WRAP(err, "gave up after %d tries", TRIES_MAX);
        curl_easy_getinfo(http->curl, CURLINFO_RETRY_AFTER, &asked_s);
        if (asked_s > WAIT_MS_MAX / 1000)
            return FAIL_WRAP(err, "the server asks to wait %s",
                             text_span(asked_s < INT32_MAX ? asked_s * 1000 : INT32_MAX).text);

        const int64_t wait_ms = asked_s > 0 ? asked_s * 1000 : FIRST_WAIT_MS << (failures - 1);
        AUTO_FREE char *line =
            xasprintf("%s; trying again in %s", err->text, text_span(wait_ms).text);
        http->notify(line);
        clock_sleep_ms(wait_ms);
    }
}

static bool was_turned_away(const struct http *http)
{
    return status_of(http->curl) == 401 || status_of(http->curl) == 429;
}

bool http_is_shut_out(const struct http *http)
{
    return http->shut_out;
}

static int run(struct http *http, struct http_request request, struct error *err)
{
    request.curl = http->curl;
    request.bearer = http->key_refused ? NULL : request.bearer;

    int result = try_patiently(http, &request, err);
    if (result < 0 && request.bearer && was_turned_away(http)) {
        AUTO_FREE char *line = xasprintf("%s; going on without the key", err->text);

        http->notify(line);
        http->key_refused = true;
        request.bearer = NULL;
        result = try_patiently(http, &request, err);
    }
    http->shut_out = result < 0 && (request.unreached || was_turned_away(http));
    buffer_free(&request.problem);
    return result < 0 ? FAIL_WRAP(err, "%.300s", request.url) : 0;
}

int http_get(struct http *http, const char *url, const char *bearer, size_t bytes_max,
             struct buffer *body, struct error *err)
{
    return run(http,
               (struct http_request){.url = url,
                                     .bearer = bearer,
                                     .follows = true,
                                     .bytes_max = (int64_t)bytes_max,
                                     .body = body},
               err);
}

char *http_locate(struct http *http, const char *url, const char *bearer, struct error *err)
{
    const char *location = NULL;

    if (run(http, (struct http_request){.url = url, .bearer = bearer}, err) < 0)
        return NULL;
    curl_easy_getinfo(http->curl, CURLINFO_REDIRECT_URL, &location);
    return xstrdup(location ? location : url);
}

int http_download(struct http *http, const char *url, const char *bearer, const char *path,
                  int64_t bytes_max, void (*progress)(void *context, int64_t done, int64_t total),
                  void *context, struct error *err)
{
    const int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);

    if (fd < 0)
        return FAIL_ERRNO(err, "cannot open %s", path);

    const int result = run(http,
                           (struct http_request){.url = url,
                                                 .bearer = bearer,
                                                 .follows = true,
                                                 .bytes_max = bytes_max,
                                                 .fd = fd,
                                                 .progress = progress,
                                                 .context = context},
                           err);
    close(fd);
    return result;
}
