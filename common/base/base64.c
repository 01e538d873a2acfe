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
bool base64_append_decoded(struct buffer *data, const char *text, size_t length)
{
    if (length % 4 != 0 || length > INT32_MAX)
        return false;

    const size_t padding =
        length == 0 || text[length - 1] != '=' ? 0 : 1 + (text[length - 2] == '=');
    const size_t padded = length / 4 * 3;
    const size_t before = data->size;
    uint8_t *room = (uint8_t *)buffer_extend(data, padded);
    const bool good =
        EVP_DecodeBlock(room, (const unsigned char *)text, (int)length) == (int)padded &&
        !memchr(text, '=', length - padding) && (padding == 0 || room[padded - padding] == 0);

    buffer_truncate(data, good ? data->size - padding : before);
    return good;
}

static uint8_t *decode_standard(const char *text, size_t length, size_t *size)
{
    AUTO(buffer_free) struct buffer data = {0};

    if (!base64_append_decoded(&data, text, length))
        return NULL;
    *size = data.size;
    return (uint8_t *)buffer_release(&data);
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
