/* An invitation's token: all that a new host needs to reach the coordinator and enrol, as one word.
 * It holds the secret half of a link key, of which the database has only the public half. */
#pragma once

#include "proto/link.h"

#define TOKEN_PREFIX "reprise1_"

enum {
    TOKEN_ENDPOINTS_MAX = 8,
    TOKEN_TEXT_BYTES_MAX = 16384
};

/* Empty when zeroed. */
struct token {
    struct link_keys keys;
    struct link_key coordinator_key;
    struct strings endpoints;
};

/* Makes one with new keys. The caller frees it either way. */
MUST_CHECK int token_make(struct token *token, const char *coordinator_key,
                          const struct strings *endpoints, struct error *err);

char *token_encode(const struct token *token); /* The caller frees it. */

/* Takes it as it may have been saved or pasted: in any encoding of encoding.h, in quotes, after a
 * name, or broken into lines. No error quotes it. The caller frees the token either way. */
MUST_CHECK int token_decode(const char *data, size_t size, struct token *token, struct error *err);

void token_free(struct token *token); /* Wipes its secret. */
