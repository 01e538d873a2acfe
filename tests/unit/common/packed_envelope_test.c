#include "common/rerun/packed_envelope.h"

#include <endian.h>
#include <string.h>
#include <zstd.h>

#include "tests/unit/support/sample.h"

static const char *sealed(const struct buffer *statement)
{
    const struct signing_key key = sample_key(1);
    struct buffer envelope = {0};

    envelope_seal(statement->data, statement->size, NULL, &key, &envelope);
    return arena_take(sample_arena(), envelope.data);
}

static struct buffer pack(const char *envelope)
{
    const struct public_key key = sample_key(1).public_key;
    AUTO(payload_free) struct payload payload = {0};
    struct buffer packed = {0};
    struct error err;

    assert_done(envelope_open(envelope, strlen(envelope), &key, &payload, &err));
    envelope_pack(envelope, strlen(envelope), &payload, &packed);
    arena_take(sample_arena(), packed.data);
    return packed;
}

static int open_packed(struct buffer frame, const struct buffer *statement, struct error *err)
{
    const struct public_key key = sample_key(1).public_key;
    AUTO(payload_free) struct payload payload = {0};
    size_t used;

    if (envelope_open_packed(frame.data, frame.size, &key, &payload, &used, err) < 0)
        return -1;
    assert_int_equal(used, frame.size);
    assert_int_equal(payload.size, statement->size);
    assert_memory_equal(payload.statement, statement->data, statement->size);
    return 0;
}

static void assert_unpacks_to(struct buffer stored, const char *envelope)
{
    AUTO(buffer_free) struct buffer again = {0};
    struct error err;

    assert_done(envelope_unpack(&stored, &again, &err));
    assert_int_equal(again.size, strlen(envelope));
    assert_string_equal(again.data, envelope);
}

/* Each `from` in the payload's text becomes `to`. */
static const char *respelt(const char *envelope, char from, const char *to)
{
    const char *start = envelope + strlen("{\"payload\":\"");
    const char *end = strchr(start, '"');
    struct buffer text = {0};

    for (const char *at = envelope; *at; at++)
        if (*at == from && at >= start && at < end)
            buffer_puts(&text, to);
        else
            buffer_append(&text, at, 1);
    return arena_take(sample_arena(), text.data);
}

TEST(an_envelope_comes_back_byte_for_byte_however_it_is_written)
{
    AUTO(buffer_free) struct buffer statement = {0};
    unsigned seed = 1;

    while (statement.size < 100) {
        *buffer_extend(&statement, 1) = (char)(rand_r(&seed) % 3 ? rand_r(&seed) : 0xFF);

        const char *plain = sealed(&statement);
        const char *const forms[] = {
            plain,
            respelt(plain, '/', "\\/"),
            respelt(respelt(plain, '/', "_"), '+', "-"),
            sample_text(" { \"later\": {\"payload\": \"AAAA\"},\t%s\r", plain + 1),
            sample_text("{\"later\":\"é\",%s", plain + 1),
        };
        EACH (form, ROWS(forms)) {
            struct error err;

            assert_unpacks_to(pack(*form), *form);
            assert_done(open_packed(pack(*form), &statement, &err));
        }
    }
}

static const char *with_samples(void)
{
    AUTO(buffer_free) struct buffer statement = {0};
    unsigned seed = 1;

    for (int i = 0; i < 2400; i++)
        buffer_printf(&statement, "%d,", 4900 + rand_r(&seed) % 200);
    return sealed(&statement);
}

TEST(samples_take_a_third_of_the_room)
{
    const char *envelope = with_samples();

    assert_in_range(pack(envelope).size, 1, strlen(envelope) / 3);
    assert_unpacks_to(pack(envelope), envelope);
}

TEST(what_the_first_release_stored_is_read_as_it_is)
{
    const char *envelope = with_samples();

    assert_unpacks_to((struct buffer){(char *)envelope, strlen(envelope)}, envelope);
}

TEST(damage_is_an_error)
{
    const struct buffer packed = pack(with_samples());
    AUTO(buffer_free) struct buffer again = {0};
    struct error err;

    for (size_t size = 4; size < packed.size; size += 1 + size / 4)
        assert_refused(envelope_unpack(&(struct buffer){packed.data, size}, &again, &err),
                       "the packed envelope");
    packed.data[packed.size / 2] ^= 1;
    assert_refused(envelope_unpack(&packed, &again, &err), "cannot decompress");
}

/* As another worker might pack it, with the gap where `gap` first ends in the rest. */
static struct buffer pack_by_hand(const char *statement, const char *rest, const char *gap)
{
    const uint32_t trailer[] = {htobe32((uint32_t)strlen(statement)),
                                htobe32((uint32_t)(strstr(rest, gap) + strlen(gap) - rest))};
    AUTO(buffer_free) struct buffer content = {0};
    char *frame = arena_calloc(sample_arena(), 1024, 1);

    buffer_printf(&content, "%s%s", statement, rest);
    buffer_append(&content, trailer, sizeof(trailer));
    return (struct buffer){frame, ZSTD_compress(frame, 1024, content.data, content.size, 3)};
}

TEST(what_is_verified_is_the_payload_of_the_envelope_that_is_stored)
{
    const struct buffer statement = {"abc", 3};
    const char *tail = sealed(&statement) + strlen("{\"payload\":\"YWJj\",");
    const char *good = sample_text("{\"note\":\"\",\"payload\":\"\",%s", tail);
    const char *other = sample_text("{\"note\":\"\",\"payload\":\"AAAA\",%s", tail);
    const char *twice = sample_text("{\"payload\":\"\",\"payload\":\"\",%s", tail);
    struct error err;

    assert_done(open_packed(pack_by_hand("abc", good, "payload\":\""), &statement, &err));
    assert_refused(open_packed(pack_by_hand("abd", good, "payload\":\""), &statement, &err),
                   "does not hold");
    assert_refused(open_packed(pack_by_hand("abc", good, "note\":\""), &statement, &err), "");
    assert_refused(open_packed(pack_by_hand("abc", other, "note\":\""), &statement, &err),
                   "does not hold");
    assert_refused(open_packed(pack_by_hand("abc", other, "payload\":\""), &statement, &err),
                   "does not hold");
    assert_refused(open_packed(pack_by_hand("abc", twice, "payload\":\""), &statement, &err),
                   "not a DSSE envelope");
    assert_refused(open_packed(pack_by_hand("abc", sample_text("%s\n", good), "payload\":\""),
                               &statement, &err),
                   "more than one line");
}

TEST(a_packed_result_weighs_what_its_lines_do)
{
    const char *lines = sample_text("%s\nno envelope\n%s\n", with_samples(), with_samples());
    AUTO(buffer_free) struct buffer result = {0};
    AUTO(buffer_free) struct buffer again = {0};
    struct error err;

    buffer_puts(&result, lines);
    envelopes_pack(&result);
    assert_in_range(result.size, 1, strlen(lines) / 3);
    assert_in_range(envelopes_weight(result.data, result.size), strlen(lines), strlen(lines) + 300);
    assert_done(envelopes_unpack(result.data, result.size, &again, &err));
    assert_string_equal(again.data, lines);

    /* One at the limit stays plain, since it would weigh more when packed. */
    buffer_truncate(&result, 0);
    memset(buffer_extend(&result, RESULT_BYTES_MAX), 'x', RESULT_BYTES_MAX);
    envelopes_pack(&result);
    assert_int_equal(result.size, RESULT_BYTES_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(an_envelope_comes_back_byte_for_byte_however_it_is_written),
        RUN(samples_take_a_third_of_the_room),
        RUN(what_the_first_release_stored_is_read_as_it_is),
        RUN(damage_is_an_error),
        RUN(what_is_verified_is_the_payload_of_the_envelope_that_is_stored),
        RUN(a_packed_result_weighs_what_its_lines_do),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
