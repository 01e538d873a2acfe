#include "common/package/input_file.h"

#include <fcntl.h>
#include <openssl/evp.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/json/json_schema.h"

#define POINTER_START "version https://git-lfs"

enum {
    HEAD_BYTES = 1024,       /* A Git LFS pointer is shorter. */
    HEADER_LENGTH_BYTES = 8, /* A safetensors file begins with them, and goes on with JSON. */
    PIECE_BYTES = 1 << 20
};

static const struct json_schema entry_schema = {
    FIELDS(MAY("digest", &schema_digest), MAY("bytes", &schema_natural))};

int input_file_digest(const char *path, struct digest *digest, int64_t *bytes, struct error *err)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (fd < 0)
        return FAIL_ERRNO(err, "cannot open %s", path);

    AUTO_FREE char *piece = xcalloc(1, PIECE_BYTES);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    unsigned char hash[EVP_MAX_MD_SIZE];
    unsigned hash_bytes = 0;
    ssize_t got;

    EVP_DigestInit_ex(context, EVP_sha256(), NULL);
    for (*bytes = 0; (got = read(fd, piece, PIECE_BYTES)) > 0; *bytes += got)
        EVP_DigestUpdate(context, piece, (size_t)got);
    if (got < 0)
        error_set_errno(err, "cannot read %s", path);
    EVP_DigestFinal_ex(context, hash, &hash_bytes);
    EVP_MD_CTX_free(context);
    close(fd);
    TEXT_COPY(digest->text, DIGEST_PREFIX);
    hex_encode(digest->text + strlen(DIGEST_PREFIX), hash, hash_bytes);
    return got < 0 ? -1 : 0;
}

char *input_file_find(const char *root, const char *path)
{
    AUTO_FREE char *plain = files_plain_path(path);
    AUTO_FREE char *framed = xasprintf("/%s/", plain);

    if (!*plain || strstr(framed, "/../"))
        return NULL;
    for (const char *rest = plain; rest; rest = strchr(rest + 1, '/')) {
        char *candidate = xasprintf("%s/%s", root, rest + (*rest == '/'));
        struct stat status;

        if (stat(candidate, &status) == 0 && S_ISREG(status.st_mode))
            return candidate;
        free(candidate);
    }
    return NULL;
}

static ssize_t read_head(const char *path, char head[HEAD_BYTES + 1], struct error *err)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t size = fd < 0 ? -1 : read(fd, head, HEAD_BYTES);

    if (size < 0)
        error_set_errno(err, "cannot read %s", path);
    if (fd >= 0)
        close(fd);
    return size;
}

static int read_pointer(const char *path, const char *text, struct digest *digest, int64_t *bytes,
                        struct error *err)
{
    const char *oid = strstr(text, "\noid ");
    const char *size = strstr(text, "\nsize ");

    if (oid && size) {
        oid += strlen("\noid ");
        size += strlen("\nsize ");
        AUTO_FREE char *written = xmemdup(oid, strcspn(oid, "\r\n"));
        AUTO_FREE char *digits = xmemdup(size, strcspn(size, "\r\n"));

        *digest = digest_from_text(written);
        if (digest_is_valid(written) && text_to_integer(digits, bytes) && *bytes >= 0)
            return 0;
    }
    return FAIL(err, "%s is a damaged Git LFS pointer; check the file out again", path);
}

static char *packed_path(const struct digest *digest)
{
    return xasprintf("inputs/%s", digest_hex(digest));
}

static int pack(const char *path, const struct digest *digest, struct files *package,
                struct error *err)
{
    AUTO_FREE char *name = packed_path(digest);
    AUTO(buffer_free) struct buffer content = {0};

    if (files_find(package, name))
        return 0;
    if (file_read(path, INPUT_FILE_PACKED_BYTES_MAX, &content, err) < 0)
        return -1;
    return files_add(package, name, content.data, content.size, err);
}

static bool has_room(const struct files *package, int64_t bytes)
{
    return bytes <= INPUT_FILE_PACKED_BYTES_MAX &&
           package->bytes + (size_t)bytes <= INPUT_FILES_PACKED_BYTES_MAX &&
           package->entries.count < PACKAGE_FILES_MAX / 2;
}

/* A link may leave the root, as those of a Hugging Face cache do, since nothing but a safetensors
 * file is ever taken in. */
static int take_in(const char *path, struct files *package, struct digest *digest, int64_t *bytes,
                   struct error *err)
{
    char head[HEAD_BYTES + 1] = "";
    const ssize_t size = read_head(path, head, err);

    if (size < 0)
        return -1;
    if (text_starts_with(head, POINTER_START))
        return read_pointer(path, head, digest, bytes, err);
    if (size <= HEADER_LENGTH_BYTES || head[HEADER_LENGTH_BYTES - 1] != 0 ||
        head[HEADER_LENGTH_BYTES] != '{')
        return FAIL(err, "%s is not a safetensors file", path);
    if (input_file_digest(path, digest, bytes, err) < 0)
        return -1;
    return has_room(package, *bytes) ? pack(path, digest, package, err) : 0;
}

json_t *input_file_take_in(const char *root, const char *path, struct files *package,
                           struct error *err)
{
    AUTO_FREE char *found = input_file_find(root, path);
    struct digest digest;
    int64_t bytes;

    if (!found)
        return json_object();
    if (take_in(found, package, &digest, &bytes, err) < 0)
        return NULL;
    return json_pack("{ss sI}", "digest", digest.text, "bytes", (json_int_t)bytes);
}

int input_file_decode(const char *path, json_t *entry, const struct files *package,
                      struct input_file *file, struct error *err)
{
    *file = (struct input_file){.path = xstrdup(path), .place = INPUT_MISSING};
    if (!entry)
        return FAIL(err, "the package's index lacks %s", path);
    if (json_schema_check(entry, &entry_schema, "inputs", err) < 0)
        return -1;
    if (!json_doc_at(entry, "digest"))
        return 0;
    file->digest = json_doc_digest_at(entry, "digest");
    file->bytes = json_doc_integer(entry, "bytes", 0);

    AUTO_FREE char *name = packed_path(&file->digest);
    const struct package_file *packed = files_find(package, name);
    file->place = packed ? INPUT_PACKED : INPUT_OUTSIDE;
    if (!packed)
        return 0;

    const struct digest found = digest_of(packed->data, packed->size);
    if (!digest_equal(&found, &file->digest) || (int64_t)packed->size != file->bytes)
        return FAIL(err, "the packed copy of %s is not the file that the index names", path);
    file->data = packed->data;
    return 0;
}
