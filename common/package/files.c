#include "common/package/files.h"

#include <string.h>

#include "common/base/file.h"

#define PACKED_HEADER "reprise-files 1\n"

static int check_path(const char *path, struct error *err)
{
    AUTO_FREE char *clean = text_clean(path, strlen(path), "");
    AUTO_FREE char *framed = xasprintf("/%s/", path);

    if (strlen(path) > PACKAGE_PATH_BYTES_MAX)
        return FAIL(err, "the path %.60s… is longer than the limit of %d bytes", clean,
                    PACKAGE_PATH_BYTES_MAX);
    if (!text_equal(clean, path) || strstr(framed, "//") || strstr(framed, "/./") ||
        strstr(framed, "/../"))
        return FAIL(err, "the path \"%s\" must be relative, plain text, and free of . and ..",
                    clean);
    return 0;
}

char *files_plain_path(const char *path)
{
    struct buffer plain = {0};
    size_t fixed = *path == '/'; /* No ".." takes these bytes back. */

    buffer_append(&plain, "/", fixed);
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        const bool up = length == 2 && text_starts_with(path, "..");

        if (up && plain.size > fixed) {
            const char *slash = memrchr(plain.data + fixed, '/', plain.size - fixed);

            buffer_truncate(&plain, slash ? (size_t)(slash - plain.data) : fixed);
        } else if (length > 1 || (length == 1 && *path != '.')) {
            buffer_puts(&plain, plain.size > 0 && plain.data[plain.size - 1] != '/' ? "/" : "");
            buffer_append(&plain, path, length);
            fixed = up ? plain.size : fixed;
        }
    }
    return buffer_release(&plain);
}

int files_add(struct files *files, const char *path, const void *data, size_t size,
              struct error *err)
{
    if (check_path(path, err) < 0)
        return -1;
    if (files_find(files, path))
        return FAIL(err, "the path %s is listed twice", path);
    if (files->entries.count == PACKAGE_FILES_MAX)
        return FAIL(err, "a package may hold at most 4,096 files");
    if (size > PACKAGE_BYTES_MAX - files->bytes)
        return FAIL(err, "with %s, the package is larger than the limit of 64 MiB", path);

    struct package_file *place = LIST_ADD(&files->entries);
    for (; place > files->entries.items && strcmp(place[-1].path, path) > 0; place--)
        place[0] = place[-1];
    *place = (struct package_file){xstrdup(path), xmemdup(data, size), size};
    files->bytes += size;
    return 0;
}

int files_load(struct files *files, const char *folder, const char *path, struct error *err)
{
    AUTO_FREE char *given = xasprintf("%s/%s", folder, path);
    AUTO_FREE char *root = file_absolute(folder);
    AUTO_FREE char *real = file_absolute(given);
    AUTO(buffer_free) struct buffer content = {0};

    if (files_find(files, path))
        return 0;
    if (check_path(path, err) < 0)
        return -1;
    if (file_exists(given) &&
        !(text_starts_with(real, root) && (real[strlen(root)] == '/' || !root[1])))
        return FAIL(err, "%s is a link that leaves the package's folder", given);
    if (file_read(given, PACKAGE_BYTES_MAX, &content, err) < 0)
        return -1;
    return files_add(files, path, content.data, content.size, err);
}

const struct package_file *files_find(const struct files *files, const char *path)
{
    EACH (file, files->entries)
        if (text_equal(file->path, path))
            return file;
    return NULL;
}

void files_pack(const struct files *files, struct buffer *packed)
{
    buffer_puts(packed, PACKED_HEADER);
    EACH (file, files->entries) {
        buffer_printf(packed, "%zu %s\n", file->size, file->path);
        buffer_append(packed, file->data, file->size);
    }
}

int files_unpack(const void *packed, size_t size, struct files *files, struct error *err)
{
    const char *at = packed;
    const char *end = at + size;

    if (size < strlen(PACKED_HEADER) || memcmp(at, PACKED_HEADER, strlen(PACKED_HEADER)) != 0)
        return FAIL(err, "not a packed set of files of version 1");
    files->was_packed = true;
    for (at += strlen(PACKED_HEADER); at < end;) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        const char *space = newline ? memchr(at, ' ', (size_t)(newline - at)) : NULL;
        int64_t length = 0;

        if (!space)
            return FAIL(err, "the packed files are damaged");
        AUTO_FREE char *digits = xmemdup(at, (size_t)(space - at));
        AUTO_FREE char *path = xmemdup(space + 1, (size_t)(newline - space - 1));
        at = newline + 1;
        if (!text_to_integer(digits, &length) || length < 0 || length > end - at)
            return FAIL(err, "the packed files are damaged");
        if (files_add(files, path, at, (size_t)length, err) < 0)
            return -1;
        at += length;
    }
    return 0;
}

int files_write(const struct files *files, const char *folder, struct error *err)
{
    EACH (file, files->entries) {
        AUTO_FREE char *path = xasprintf("%s/%s", folder, file->path);

        if (file_write(path, file->data, file->size, err) < 0)
            return -1;
    }
    return 0;
}

void files_free(struct files *files)
{
    EACH (file, files->entries) {
        free(file->path);
        free(file->data);
    }
    free(files->entries.items);
    *files = (struct files){0};
}
