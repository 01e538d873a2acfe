#include "coordinator/evidence/packed_envelope.h"

#include <string.h>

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
        EACH (form, ROWS(forms))
            assert_unpacks_to(pack(*form), *form);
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
                       "the stored envelope");
    packed.data[packed.size / 2] ^= 1;
    assert_refused(envelope_unpack(&packed, &again, &err), "cannot decompress");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(an_envelope_comes_back_byte_for_byte_however_it_is_written),
        RUN(samples_take_a_third_of_the_room),
        RUN(what_the_first_release_stored_is_read_as_it_is),
        RUN(damage_is_an_error),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
