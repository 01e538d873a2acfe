/* The quick paths, each held against the plain way to the same answer on seeded input. */
#include <sodium.h>
#include <string.h>

#include "common/base/base64.h"
#include "common/profile/median.h"
#include "common/profile/timings.h"
#include "tests/unit/support/sample.h"

enum {
    ROUNDS = 20000
};

/* Up to three characters are replaced, added or dropped. */
static void damage(const char *text, const char *characters, uint64_t *seed, struct buffer *out)
{
    const size_t length = strlen(text);
    const uint64_t odds = length / (1 + sample_random(seed) % 3) + 1;

    buffer_puts(out, "");
    for (size_t i = 0; i < length; i++) {
        const uint64_t edit = sample_random(seed) % odds == 0 ? 1 + sample_random(seed) % 3 : 0;

        if (edit == 1 || edit == 2)
            buffer_append(out, &characters[sample_random(seed) % (strlen(characters) + 1)], 1);
        if (edit <= 1)
            buffer_append(out, &text[i], 1);
    }
}

static json_t *parse_plainly(const struct buffer *text)
{
    return json_loadb(text->data, text->size, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL,
                      NULL);
}

TEST(what_is_skimmed_is_what_jansson_reads)
{
    const char *text = sample_quote(
        "{'a': [0, -0.0, 12.5, 1e3, 2E-2, 1e308, 0.1, 123456789012345, 9007199254740993, "
        "0.30000000000000004],'b':{'a':true,'c':null,'ab':false},'':'a longer text than a word'}");
    uint64_t seed = 1;
    int taken = 0;

    for (int round = 0; round < ROUNDS; round++) {
        AUTO(buffer_free) struct buffer bytes = {0};

        damage(text,
               "{}[],:\"\\ \n\x01\x7f\x80\xc3"
               "0019.-+eEab",
               &seed, &bytes);
        json_auto_t *quick =
            json_fast_document(&(struct json_fast){bytes.data, bytes.data + bytes.size});
        json_auto_t *plain = parse_plainly(&bytes);
        if (quick && !json_equal(quick, plain))
            fail_msg("%s", bytes.data);
        taken += quick != NULL;
    }
    assert_in_range(taken, ROUNDS / 10, ROUNDS * 9 / 10);
}

TEST(skimmed_samples_are_those_that_are_decoded)
{
    const char *text = sample_quote("[{'index':0,'trials':[[5,1.5],[0.001,7],[1e15,30]]},"
                                    "{'index':12,'trials':[[4],[0.25],[6,7,8]]}]");
    uint64_t seed = 2;
    int taken = 0;

    for (int round = 0; round < ROUNDS; round++) {
        AUTO(buffer_free) struct buffer bytes = {0};
        AUTO(timings_free) struct timings quick = {0};
        AUTO(timings_free) struct timings plain = {0};
        struct error err;

        damage(text, "[],0019.-e", &seed, &bytes);
        struct json_fast fast = {bytes.data, bytes.data + bytes.size};
        if (!timings_skim(&fast, &quick) || fast.at != fast.end)
            continue;

        json_auto_t *cases = parse_plainly(&bytes);
        assert_non_null(cases);
        assert_done(timings_decode(cases, &plain, &err));
        json_auto_t *from_quick = timings_encode(&quick);
        json_auto_t *from_plain = timings_encode(&plain);
        assert_true(json_equal(from_quick, from_plain));
        taken++;
    }
    assert_in_range(taken, ROUNDS / 10, ROUNDS * 9 / 10);
}

TEST(too_few_trials_and_unequal_ones_are_not_skimmed)
{
    static const char *const rows[] = {
        "[{'index':0,'trials':[[1],[1]]}]",
        "[{'index':0,'trials':[[1],[1],[1]]},{'index':1,'trials':[[1],[1],[1],[1]]}]",
    };

    EACH (row, ROWS(rows)) {
        AUTO(timings_free) struct timings timings = {0};
        const char *text = sample_quote(*row);

        assert_false(timings_skim(&(struct json_fast){text, text + strlen(text)}, &timings));
    }
}

TEST(base64_is_refused_where_openssl_alone_would_take_it)
{
    static const char *const texts[] = {"    QUJD", "QUJD\n\n\n\n", "QQ==QUJD",  "Q=JD",
                                        "Q===",     "====",         "QR==",      "QUJ=",
                                        "-/JD",     "QUJD\r",       "QU\xC2\xB5"};
    size_t size;

    EACH (text, ROWS(texts))
        assert_null(base64_decode(*text, &size));
}

TEST(base64_takes_what_libsodium_takes)
{
    uint64_t seed = 3;
    int taken = 0;

    for (int round = 0; round < ROUNDS; round++) {
        AUTO(buffer_free) struct buffer text = {0};
        uint8_t bytes[64];
        size_t size = 0;
        size_t plain_size = 0;

        for (size_t i = 0; i < sizeof(bytes); i++)
            bytes[i] = (uint8_t)sample_random(&seed);
        AUTO_FREE char *whole = base64_encode(bytes, sample_random(&seed) % 20);
        damage(whole, "=-_+/A \n", &seed, &text);

        AUTO_FREE uint8_t *quick = base64_decode(text.data, &size);
        const int variant = strpbrk(text.data, "-_") ? sodium_base64_VARIANT_URLSAFE
                                                     : sodium_base64_VARIANT_ORIGINAL;
        assert_int_equal(quick != NULL,
                         sodium_base642bin(bytes, sizeof(bytes), text.data, strlen(text.data), NULL,
                                           &plain_size, NULL, variant) == 0);
        if (quick) {
            assert_int_equal(size, plain_size);
            assert_memory_equal(quick, bytes, size);
            taken++;
        }
    }
    assert_in_range(taken, ROUNDS / 10, ROUNDS * 9 / 10);
}

TEST(the_median_is_the_middle_of_the_sorted_values)
{
    uint64_t seed = 4;

    for (int round = 0; round < ROUNDS / 10; round++) {
        const size_t count = 1 + sample_random(&seed) % 100;
        const uint64_t kinds = 1 + sample_random(&seed) % 200;
        double values[100];
        double sorted[100];

        for (size_t i = 0; i < count; i++) {
            size_t place = i;

            values[i] = (double)(sample_random(&seed) % kinds);
            for (; place > 0 && sorted[place - 1] > values[i]; place--)
                sorted[place] = sorted[place - 1];
            sorted[place] = values[i];
        }
        assert_true(median_of(values, count) == (sorted[(count - 1) / 2] + sorted[count / 2]) / 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(what_is_skimmed_is_what_jansson_reads),
        RUN(skimmed_samples_are_those_that_are_decoded),
        RUN(too_few_trials_and_unequal_ones_are_not_skimmed),
        RUN(base64_is_refused_where_openssl_alone_would_take_it),
        RUN(base64_takes_what_libsodium_takes),
        RUN(the_median_is_the_middle_of_the_sorted_values),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
