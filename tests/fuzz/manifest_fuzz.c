/* A manifest, as JSON. Its normal form is valid too, and has the same digest. */
#include "common/manifest/manifest.h"
#include "tests/fuzz/fuzz.h"

int fuzz_one(const char *data, size_t size)
{
    struct manifest manifest;
    struct manifest again;
    struct error err;
    json_auto_t *document = json_doc_parse(data, size, 1, &err);

    if (!document || manifest_check(document, "", &manifest, &err) < 0)
        return -1;

    json_auto_t *copy = fuzz_rewrite(document);
    assert(manifest_check(copy, "", &again, &err) == 0);
    assert(text_equal(manifest.digest.text, again.digest.text));
    assert(manifest.kind != MANIFEST_RUN || manifest_claim_ns(manifest.spec) >= 0);
    return 0;
}
