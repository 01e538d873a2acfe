/* What each kind of manifest may hold, as of kernelindex.dev/v1alpha1. */
#pragma once

#include "common/json/json_schema.h"
#include "common/manifest/manifest.h"

extern const struct json_schema rules_metadata;

const struct json_schema *rules_spec(enum manifest_kind kind);
