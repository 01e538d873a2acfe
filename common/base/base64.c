#include "common/base/base64.h"

#include <assert.h>
#include <openssl/evp.h>
#include <sodium.h>
#include <string.h>

#include "common/base/alloc.h"

char *base64_encode(const void *data, size_t size)
{
    unsigned char *text = xrealloc(NULL, (size + 2) / 3 * 4 + 1);

    assert(size <= INT32_MAX / 2);
    EVP_EncodeBlock(text, data, (int)size);
    return (char *)text;
}

/* Decodes groups of four as far as they are plain, and returns how many characters that took.
 * OpenSSL's decoder lets padding pass anywhere, and libsodium's takes constant time, slowly. */
static size_t decode_groups(const unsigned char *text, size_t length, const char *alphabet,
                            uint8_t *data)
{
    int32_t values[256];
    size_t at = 0;

    memset(values, 0xFF, sizeof(values));
    for (int32_t i = 0; i < 64; i++)
        values[(unsigned char)alphabet[i]] = i;
    for (; at + 4 <= length; at += 4) {
        const int32_t group = values[text[at]] * (1 << 18) | values[text[at + 1]] * (1 << 12) |
                              values[text[at + 2]] * (1 << 6) | values[text[at + 3]];

        if (group < 0)
            break;
        *data++ = (uint8_t)(group >> 16);
        *data++ = (uint8_t)(group >> 8);
        *data++ = (uint8_t)group;
    }
    return at;
}

#define COMMON "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

uint8_t *base64_decode(const char *text, size_t *size)
{
    const size_t length = strlen(text);
    const int for_urls = memchr(text, '-', length) || memchr(text, '_', length);
    uint8_t *data = xrealloc(NULL, length / 4 * 3 + 3);
    const size_t taken = decode_groups((const unsigned char *)text, length,
                                       for_urls ? COMMON "-_" : COMMON "+/", data);
    const size_t made = taken / 4 * 3;

    /* What is left is the last group, or an error. */
    if (sodium_base642bin(data + made, 3, text + taken, length - taken, NULL, size, NULL,
                          for_urls ? sodium_base64_VARIANT_URLSAFE
                                   : sodium_base64_VARIANT_ORIGINAL) != 0) {
        free(data);
        return NULL;
    }
    *size += made;
    return data;
}
