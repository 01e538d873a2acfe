/* A worker's identity, as `reprise-worker init` prints it and an `enrol` message carries it. */
#pragma once

#include "common/json/json_schema.h"

#define IDENTITY_NAME_RULE "up to 64 letters, digits and . _ -"

bool identity_is_name(const char *text); /* Also a campaign's, and an owner's. */

extern const struct json_schema identity_schema;
