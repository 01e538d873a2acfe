/* YAML. Every document that is taken can be written as JSON, and read again as the same value. */
#include "common/json/yaml_doc.h"
#include "tests/fuzz/fuzz.h"

int fuzz_one(const char *data, size_t size)
{
    struct error err;
    json_auto_t *documents = yaml_doc_parse(data, size, &err);
    size_t index;
    json_t *document;

    json_array_foreach (documents, index, document) {
        if (!json_is_object(document) && !json_is_array(document))
            continue;
        json_auto_t *copy = fuzz_rewrite(document);
        assert(json_equal(copy, document));
    }
    return documents ? 0 : -1;
}
