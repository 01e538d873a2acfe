#include "worker/trial/check/exhibit.h"

#include <string.h>

#include "common/base/alloc.h"
#include "common/base/file.h"

void exhibit_begin(struct buffer *exhibit, uint64_t seed)
{
    buffer_truncate(exhibit, 0);
    buffer_append(exhibit, &seed, sizeof(seed));
}

int exhibit_write(const struct buffer *exhibit, const char *folder, size_t case_index,
                  struct digest *digest, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/%zu", folder, case_index);

    *digest = digest_of(exhibit->data, exhibit->size);
    if (file_write(path, exhibit->data, exhibit->size, err) < 0)
        return FAIL_WRAP(err, "cannot keep a call's outputs for the independent check");
    return 0;
}

int exhibit_read(const char *folder, size_t case_index, uint64_t *seed, struct buffer *outputs,
                 struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/%zu", folder, case_index);
    AUTO_FREE char *digest_path = xasprintf("%s" EXHIBIT_DIGEST_SUFFIX, path);
    AUTO(buffer_free) struct buffer digest = {0};

    if (file_read(digest_path, sizeof(struct digest), &digest, err) < 0)
        return -1;
    if (file_read(path, SIZE_MAX / 2, outputs, err) < 0 || outputs->size < sizeof(*seed) ||
        !text_equal(digest_of(outputs->data, outputs->size).text, digest.data))
        return FAIL_AS(err, ERROR_KERNEL, "the outputs that were kept for it are gone or changed");
    memcpy(seed, outputs->data, sizeof(*seed));
    buffer_drop_front(outputs, sizeof(*seed));
    return 0;
}
