#include "common/base/base64.h"

#include <assert.h>
#include <openssl/evp.h>
#include <string.h>

#include "common/base/alloc.h"
#include "common/base/text.h"

char *base64_encode(const void *data, size_t size)
{
    unsigned char *text = xrealloc(NULL, (size + 2) / 3 * 4 + 1);

    assert(size <= INT32_MAX / 2);
    EVP_EncodeBlock(text, data, (int)size);
    return (char *)text;
}

/* OpenSSL is over ten times as fast as libsodium, but lenient: it skips white space at the ends,
 * and reads "=" anywhere as six bits of zero. */
static uint8_t *decode_standard(const char *text, size_t length, size_t *size)
{
    if (length % 4 != 0 || length > INT32_MAX)
        return NULL;

    const size_t padding = text_ends_with(text, "==") ? 2 : text_ends_with(text, "=");
    const size_t padded = length / 4 * 3;
    uint8_t *data = xrealloc(NULL, padded + 1);

    *size = padded - padding;
    if (EVP_DecodeBlock(data, (const unsigned char *)text, (int)length) == (int)padded &&
        !memchr(text, '=', length - padding) && (padding == 0 || data[*size] == 0))
        return data;
    free(data);
    return NULL;
}

uint8_t *base64_decode(const char *text, size_t *size)
{
    const size_t length = strlen(text);

    if (!memchr(text, '-', length) && !memchr(text, '_', length))
        return decode_standard(text, length, size);

    AUTO_FREE char *standard = xstrdup(text);
    for (char *c = standard; (c = strpbrk(c, "-_"));)
        *c = *c == '-' ? '+' : '/';
    return strpbrk(text, "+/") ? NULL : decode_standard(standard, length, size);
}
