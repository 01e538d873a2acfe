#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

#include "common/base/file.h"
#include "coordinator/import/intake.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    (void)fuzz_one((const char *)data, size);
    return 0;
}

static int take(void *digests, const struct manifest *manifest, const struct listing *listing,
                struct error *err)
{
    (void)listing, (void)err;
    assert(digest_is_valid(manifest->digest.text));
    buffer_printf(digests, "%s\n", manifest->digest.text);
    return 0;
}

static void leave(void *context, const struct error *why)
{
    (void)context;
    assert(*why->text);
}

int fuzz_intake(const void *data, size_t size, bool skip_invalid, struct buffer *digests)
{
    const int fd = memfd_create("input", MFD_CLOEXEC);
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
    const struct intake_observer observer = {skip_invalid ? leave : NULL};
    struct error err;

    if (file_write_all(fd, data, size) < 0)
        abort();

    const int result = intake_read(&(struct intake_source){path, NULL, &observer},
                                   &(struct intake){take, digests}, &err);
    close(fd);
    assert(result == 0 || err.code == ERROR_DATA);
    return result;
}

json_t *fuzz_rewrite(const json_t *value)
{
    AUTO_FREE char *text = json_doc_canonical_text(value);
    struct error err;
    json_t *again = json_doc_parse(text, strlen(text), 1, &err);

    assert(again);
    return again;
}
