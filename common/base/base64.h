/* Base64 with padding, for what is no secret: its time depends on the data. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/buffer.h"

char *base64_encode(const void *data, size_t size); /* The caller frees it. */

/* Takes the standard alphabet or that for URLs, but no mixture. NULL for anything else. */
uint8_t *base64_decode(const char *text, size_t *size);

/* Takes only what base64_encode() would write. After anything else the buffer is as it was. */
bool base64_append_decoded(struct buffer *data, const char *text, size_t length);
