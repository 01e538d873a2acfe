/* An order, as JSON. One that is taken stays the same when it is encoded and decoded. */
#include "common/rerun/order.h"
#include "tests/fuzz/fuzz.h"

int fuzz_one(const char *data, size_t size)
{
    AUTO(order_free) struct order order = {0};
    AUTO(order_free) struct order again = {0};
    struct error err;
    json_auto_t *document = json_doc_parse(data, size, 1, &err);

    if (!document || order_decode(document, &order, &err) < 0)
        return -1;

    json_auto_t *first = order_encode(&order);
    assert(first);
    json_auto_t *copy = fuzz_rewrite(first);
    assert(order_decode(copy, &again, &err) == 0);
    json_auto_t *second = order_encode(&again);
    assert(text_equal(json_doc_digest(first).text, json_doc_digest(second).text));
    return 0;
}
