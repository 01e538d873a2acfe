/* A coordinator's address, as a worker calls it. */
#pragma once

#include <stdbool.h>

#define ENDPOINT_RULE "tcp://HOST:PORT or ipc://PATH, of at most 180 bytes"

bool endpoint_is_valid(const char *text);
bool endpoint_is_local(const char *text); /* No other machine reaches it. */
