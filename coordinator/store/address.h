/* A database's address, as a URL or as libpq's `key=value` words. It may hold a password, so no
 * error repeats it. The caller frees each text that is returned. */
#pragma once

#include "common/base/text.h"

bool address_is_valid(const char *address);

/* Whether it leads to a Unix socket, also by libpq's variables or its default. */
bool address_is_socket(const char *address);

/* From a file that holds it on one line. */
char *address_read(const char *path, struct error *err);

/* The value of one of libpq's keys, or NULL where the address does not give it. */
char *address_get(const char *address, const char *key);

/* A URL with the same keys, but for the changes: pairs of a key and its value, up to a NULL key.
 * A NULL value takes the key away. */
char *address_change(const char *address, const char *const (*changes)[2]);
