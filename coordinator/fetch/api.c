#include "coordinator/fetch/api.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/file.h"

#define EXPORT_ENDING ".jsonl.zst"
#define EXPORT_BYTES_MAX (INT64_C(16) << 30)
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

enum {
    REPLY_BYTES_MAX = 64 << 20,
    NAME_BYTES_MAX = 200,
    UUID_LENGTH = 36,
    NAMED_DIGITS = 8
};

struct api api_open(const char *base, void (*notify)(const char *line))
{
    const char *named = base ? base : getenv("KI_API");
    const char *key = getenv("KI_API_KEY");
    struct api api = {http_new(notify), xstrdup(named && *named ? named : API_DEFAULT_BASE),
                      key && *key ? key : NULL};

    while (text_ends_with(api.base, "/"))
        api.base[strlen(api.base) - 1] = '\0';
    return api;
}

void api_close(struct api *api)
{
    http_destroy(api->http);
    free(api->base);
}

/* The last part of a URL's path. The caller frees it. */
static char *last_segment(const char *url)
{
    size_t end = strcspn(url, "?#");

    while (end > 0 && url[end - 1] == '/')
        end--;

    const char *slash = memrchr(url, '/', end);
    const char *start = slash ? slash + 1 : url;
    return xmemdup(start, (size_t)(url + end - start));
}

static bool is_plain_name(const char *text)
{
    return text_made_of(text, NAME_CHARACTERS) && *text != '.' && strlen(text) <= NAME_BYTES_MAX;
}

/* An export is called catalog-DATE-DIGITS.jsonl.zst, after the start of its SHA-256. NULL for a
 * name of another form. */
static const char *named_digits(const char *name)
{
    const char *dash = strrchr(name, '-');

    return is_plain_name(name) && dash && strspn(dash + 1, HEX_DIGITS) == NAMED_DIGITS &&
                   text_equal(dash + 1 + NAMED_DIGITS, EXPORT_ENDING)
               ? dash + 1
               : NULL;
}

static int check_export(const char *path, const char *digits, struct error *err)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return FAIL_ERRNO(err, "cannot open %s", path);

    const size_t size = (size_t)lseek(fd, 0, SEEK_END);
    void *bytes = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;
    close(fd);
    if (bytes == MAP_FAILED)
        return FAIL_ERRNO(err, "cannot read %s", path);

    const struct digest digest = digest_of(bytes, size);
    if (bytes)
        munmap(bytes, size);
    if (strncmp(digest_hex(&digest), digits, NAMED_DIGITS) != 0)
        return FAIL(err, "the export has the digest %s, and its name says %.*s", digest.text,
                    NAMED_DIGITS, digits);
    return 0;
}

static int fetch_export_as(struct api *api, const char *url, const char *digits, const char *path,
                           void (*progress)(void *, int64_t, int64_t), void *context,
                           struct error *err)
{
    AUTO_FREE char *part = xasprintf("%s.part", path);
    /* The API may serve the file itself. */
    const bool is_own = text_starts_with(url, api->base) && url[strlen(api->base)] == '/';

    if (digits && check_export(path, digits, err) == 0)
        return 0;
    /* Without a digest in its name, nothing says that an earlier part is of the same file. */
    if (!digits)
        unlink(part);
    if (http_download(api->http, url, is_own ? api->key : NULL, part, EXPORT_BYTES_MAX, progress,
                      context, err) < 0)
        return -1;
    if (digits && check_export(part, digits, err) < 0) {
        unlink(part);
        return FAIL_WRAP(err, "the download was dropped; fetch it again");
    }
    return rename(part, path) < 0 ? FAIL_ERRNO(err, "cannot make %s", path) : 0;
}

char *api_fetch_export(struct api *api, const char *folder,
                       void (*progress)(void *context, int64_t done, int64_t total), void *context,
                       struct error *err)
{
    AUTO_FREE char *asked = xasprintf("%s/exports/catalog" EXPORT_ENDING, api->base);
    AUTO_FREE char *url = http_locate(api->http, asked, api->key, err);
    AUTO_FREE char *lock_path = xasprintf("%s/.lock", folder);

    if (!url || file_make_folder(folder, 0755, err) < 0)
        return NULL;

    const int lock = file_lock(lock_path, true, err);
    if (lock < 0)
        return NULL;

    AUTO_FREE char *name = last_segment(url);
    const char *digits = named_digits(name);
    AUTO_FREE char *path = xasprintf("%s/%s", folder, digits ? name : "catalog" EXPORT_ENDING);
    const int result = fetch_export_as(api, url, digits, path, progress, context, err);
    close(lock);
    return result < 0 ? NULL : xstrdup(path);
}

static json_t *get_json(struct api *api, const char *collection, const char *name,
                        const char *query, struct error *err)
{
    AUTO_FREE char *url = xasprintf("%s/%s/%s%s", api->base, collection, name, query);
    AUTO(buffer_free) struct buffer body = {0};

    if (http_get(api->http, url, api->key, REPLY_BYTES_MAX, &body, err) < 0)
        return NULL;

    json_t *reply = json_doc_parse(body.data, body.size, 1, err);
    if (!reply)
        error_wrap(err, "%s", url);
    return reply;
}

json_t *api_fetch_run(struct api *api, const char *run, struct error *err)
{
    AUTO_FREE char *segment = last_segment(run);
    const char *escaped = strcasestr(segment, "%3A");
    AUTO_FREE char *name =
        escaped ? xasprintf("%.*s:%s", (int)(escaped - segment), segment, escaped + 3)
                : xstrdup(segment);
    const bool is_id = strlen(name) == UUID_LENGTH && text_made_of(name, HEX_DIGITS "-");

    if (!is_id && !digest_is_valid(name)) {
        error_set(err, ERROR_FAILED, "%.200s is not a run's id, its whole digest or its page's URL",
                  run);
        return NULL;
    }

    json_auto_t *dossier = get_json(api, "runs", name, "", err);
    if (dossier && !text_equal(json_doc_text(dossier, is_id ? "run.id" : "run.digest"), name)) {
        error_set(err, ERROR_FAILED, "asked for the run %s, and got another", name);
        return NULL;
    }
    return json_incref(dossier);
}

int api_fetch_source(struct api *api, const char *run_digest, const char *source_digest,
                     struct buffer *content, struct error *err)
{
    /* An implementation is only served by its slug, which the run's dossier has. */
    json_auto_t *run = api_fetch_run(api, run_digest, err);
    const char *slug = json_doc_text_or(run, "implementation.slug", "");

    if (!run)
        return -1;
    if (!is_plain_name(slug))
        return FAIL_AS(err, ERROR_NOT_FOUND, "the run's dossier names no implementation");

    json_auto_t *dossier = get_json(api, "implementations", slug, "?include=source", err);
    const char *text = json_doc_text(dossier, "sourceCode.content");
    if (!dossier)
        return -1;
    if (!text)
        return FAIL_AS(err, ERROR_NOT_FOUND, "KernelIndex does not serve the source of %s", slug);

    /* A slug stands for its newest revision, which may be a later one. */
    const struct digest digest = digest_of(text, strlen(text));
    if (!text_equal(digest.text, source_digest))
        return FAIL_AS(err, ERROR_NOT_FOUND, "the source served for %s has the digest %s, not %s",
                       slug, digest.text, source_digest);
    buffer_puts(content, text);
    return 0;
}
