#include "proto/identity.h"

#include <ctype.h>
#include <string.h>

#include "common/rerun/envelope.h"
#include "proto/link.h"

bool identity_is_name(const char *text)
{
    for (const char *c = text; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr("._-", *c))
            return false;
    return isalnum((unsigned char)*text) && strlen(text) <= 64;
}

static bool is_signing_key(const char *text)
{
    struct public_key key;

    return hex_decode(key.bytes, sizeof(key.bytes), text);
}

/* clang-format off */
const struct json_schema identity_schema = {FIELDS(
    MUST("name", SCHEMA(SCHEMA_TEXT, .accepts = identity_is_name, .expected = IDENTITY_NAME_RULE)),
    MUST("link_key", SCHEMA(SCHEMA_TEXT, .accepts = link_key_is_valid,
                           .expected = "40 characters of Z85")),
    MUST("signing_key", SCHEMA(SCHEMA_TEXT, .accepts = is_signing_key,
                              .expected = "64 lowercase hex digits")),
    MUST("hardware", LIST_OF(&schema_line, 1, 64))),
    .open = true};
/* clang-format on */
