#include "coordinator/audit/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/file.h"

static struct folder_path path_of(const char *folder, const char *digest, const char *ending)
{
    struct folder_path path;

    TEXT_FORMAT(path.text, "%s/%s%s", folder, digest + strlen(DIGEST_PREFIX), ending);
    return path;
}

struct folder_path folder_envelope_path(const char *digest)
{
    return path_of(FOLDER_ENVELOPES, digest, ".json");
}

struct folder_path folder_package_path(const char *digest)
{
    return path_of(FOLDER_PACKAGES, digest, "");
}

struct folder_path folder_record_path(const char *digest)
{
    return path_of(FOLDER_RECORDS, digest, ".json");
}

static char *plain_file(const char *folder, const char *path, size_t bytes_max, struct error *err)
{
    char *full = xasprintf("%s/%s", folder, path);
    struct stat status;

    if (lstat(full, &status) < 0)
        error_set_errno(err, "cannot open %s", full);
    else if (!S_ISREG(status.st_mode))
        error_set(err, ERROR_FAILED, "%s is not a plain file", full);
    else if ((size_t)status.st_size > bytes_max)
        error_set(err, ERROR_FAILED, "%s is larger than the limit of %zu MiB", full,
                  bytes_max >> 20);
    else
        return full;
    free(full);
    return NULL;
}

int folder_read(const char *folder, const char *path, size_t bytes_max, struct buffer *content,
                struct error *err)
{
    AUTO_FREE char *full = plain_file(folder, path, bytes_max, err);

    return full ? file_read(full, bytes_max, content, err) : -1;
}

FILE *folder_open(const char *folder, const char *path, struct error *err)
{
    AUTO_FREE char *full = plain_file(folder, path, FOLDER_FILE_BYTES_MAX, err);
    FILE *file = full ? fopen(full, "re") : NULL;

    if (full && !file)
        error_set_errno(err, "cannot open %s", full);
    return file;
}

int folder_write(const char *folder, const char *path, const struct buffer *content,
                 struct error *err)
{
    AUTO_FREE char *full = xasprintf("%s/%s", folder, path);

    return file_write(full, content->data, content->size, err);
}

int folder_write_json(const char *folder, const char *path, const json_t *document,
                      struct error *err)
{
    AUTO(buffer_free) struct buffer text = {0};

    json_doc_pretty(document, &text);
    return folder_write(folder, path, &text, err);
}

json_t *folder_read_json(const char *folder, const char *path, struct error *err)
{
    AUTO(buffer_free) struct buffer text = {0};

    if (folder_read(folder, path, FOLDER_FILE_BYTES_MAX, &text, err) < 0)
        return NULL;
    return json_doc_parse_large(text.data, text.size, err);
}

static bool is_vacant(const char *path)
{
    struct stat status;
    size_t entries = 0;

    if (lstat(path, &status) < 0)
        return true;

    DIR *dir = opendir(path);
    if (!dir)
        return false;
    while (readdir(dir))
        entries++;
    closedir(dir);
    return entries <= 2; /* . and .. */
}

int folder_draft(struct draft_folder *draft, const char *goal, struct error *err)
{
    draft->goal = file_absolute(goal);
    for (size_t end = strlen(draft->goal); end > 1 && draft->goal[end - 1] == '/'; end--)
        draft->goal[end - 1] = '\0';
    if (!*goal || !is_vacant(draft->goal))
        return FAIL(err, "\"%s\" is in the way; give --out a new or empty folder", goal);

    AUTO_FREE char *parent = file_folder_of(draft->goal);
    draft->path = xasprintf("%s/.export-draft-%s", parent, nonce_make().text);
    return file_make_folder(draft->path, 0755, err);
}

int folder_publish(struct draft_folder *draft, struct error *err)
{
    const int fd = open(draft->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int result = 0;

    /* One sync for thousands of files. rename() replaces nothing but an empty folder. */
    if (fd < 0 || syncfs(fd) < 0 || rename(draft->path, draft->goal) < 0)
        result = FAIL_ERRNO(err, "cannot write the export to %s", draft->goal);
    if (fd >= 0)
        close(fd);
    return result;
}

void folder_discard(struct draft_folder *draft)
{
    if (draft->path)
        file_remove_tree(draft->path);
    free(draft->path);
    free(draft->goal);
    *draft = (struct draft_folder){0};
}
