/* A rerun's statement, or an envelope. No envelope opens with a key that has signed nothing, any
 * bytes come out of one as they went in, and a rerun that is taken can be written and read again.
 */
#include "common/rerun/envelope.h"
#include "common/rerun/packed_envelope.h"
#include "common/rerun/rerun.h"
#include "tests/fuzz/fuzz.h"

static void check_envelope(const char *data, size_t size)
{
    const struct signing_key key = signing_key_from_seed((const uint8_t[32]){1});
    const struct signing_key unused = signing_key_from_seed((const uint8_t[32]){2});
    AUTO(buffer_free) struct buffer envelope = {0};
    AUTO(payload_free) struct payload opened = {0};
    json_auto_t *given = json_pack("{ss}", "salt", "any");
    struct error err;
    size_t used;

    assert(envelope_open(data, size, &unused.public_key, &opened, &err) < 0);
    payload_free(&opened);
    assert(envelope_open_packed(data, size, &unused.public_key, &opened, &used, &err) < 0);
    payload_free(&opened);
    assert(envelopes_weight(data, size) >= size);
    if (size == 0)
        return;
    envelope_seal(data, size, given, &key, &envelope);
    assert(envelope_open(envelope.data, envelope.size, &key.public_key, &opened, &err) == 0);
    assert(json_equal(opened.messages, given));
    assert(opened.size == size && memcmp(opened.statement, data, size) == 0);
    payload_free(&opened);
    envelopes_pack(&envelope);
    assert(envelope_open_packed(envelope.data, envelope.size, &key.public_key, &opened, &used,
                                &err) == 0);
    assert(opened.size == size && memcmp(opened.statement, data, size) == 0);
}

int fuzz_one(const char *data, size_t size)
{
    AUTO(rerun_free) struct rerun rerun = {0};
    AUTO(rerun_free) struct rerun again = {0};
    struct error err;

    check_envelope(data, size);
    if (rerun_decode(data, size, &rerun, &err) < 0)
        return -1;

    const struct signing_key key = signing_key_from_seed((const uint8_t[32]){1});
    AUTO(buffer_free) struct buffer envelope = {0};

    rerun_seal(&rerun, &key, &envelope);
    assert(rerun_open(envelope.data, envelope.size, &key.public_key, &again, &err) == 0);
    assert(text_equal(again.record.text, rerun.record.text));
    assert(again.outcome.status == rerun.outcome.status);
    return 0;
}
