#include "common/package/reading.h"

#include <string.h>

#include "common/base/file.h"
#include "common/package/lenient.h"
#include "common/textfile/encoding.h"

int reading_text(const struct files *files, const char *path, struct buffer *text,
                 struct error *err)
{
    const struct package_file *file = files_find(files, path);

    if (!file)
        return FAIL(err, "the package lacks it");
    /* A package keeps its bytes, and 955bf06 stored ones in UTF-16 without a mark. */
    if (files->was_packed && file->size > 1 && (!file->data[0] || !file->data[1]))
        buffer_puts(text, file->data[0] ? "\xFF\xFE" : "\xFE\xFF");
    buffer_append(text, file->data, file->size);
    return encoding_decode(text, err);
}

json_t *reading_document(const struct files *files, const char *path, struct error *err)
{
    AUTO(buffer_free) struct buffer text = {0};

    if (reading_text(files, path, &text, err) < 0)
        return NULL;
    return lenient_parse(buffer_text(&text), text.size, 1, err);
}

int reading_load(struct files *files, const char *name, const char *disk_path, struct error *err)
{
    AUTO(buffer_free) struct buffer content = {0};

    if (file_read(disk_path, PACKAGE_BYTES_MAX, &content, err) < 0)
        return -1;
    return files_add(files, name, buffer_text(&content), content.size, err);
}

int reading_add_document(struct files *files, const char *name, const json_t *document,
                         struct error *err)
{
    AUTO_FREE char *text = json_doc_canonical_text(document);

    return files_add(files, name, text, strlen(text), err);
}
