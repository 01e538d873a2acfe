/* Base64 with padding, for what is no secret: its time depends on the data. */
#pragma once

#include <stddef.h>
#include <stdint.h>

char *base64_encode(const void *data, size_t size); /* The caller frees it. */

/* Takes the standard alphabet or that for URLs, but no mixture. NULL for anything else. */
uint8_t *base64_decode(const char *text, size_t *size);
