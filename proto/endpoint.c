#include "proto/endpoint.h"

#include <string.h>

#include "common/base/text.h"

enum {
    ENDPOINT_BYTES_MAX = 180,
    PORT_MAX = 65535
};

bool endpoint_is_valid(const char *text)
{
    const size_t length = strlen(text);
    const size_t scheme = strlen("tcp://");
    const char *colon = strrchr(text, ':');
    AUTO_FREE char *clean = text_clean(text, length, "");
    int64_t port;

    if (length <= scheme || length > ENDPOINT_BYTES_MAX || !text_equal(clean, text))
        return false;
    return text_starts_with(text, "ipc://") ||
           (text_starts_with(text, "tcp://") && colon > text + scheme && !strpbrk(text, " *") &&
            text_to_integer(colon + 1, &port) && port > 0 && port <= PORT_MAX);
}

bool endpoint_is_local(const char *text)
{
    static const char *const starts[] = {"ipc://", "tcp://127.",
                                         "tcp://localhost:", "tcp://[::1]:", "tcp://0.0.0.0:"};

    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_starts_with(text, starts[i]))
            return true;
    return false;
}
