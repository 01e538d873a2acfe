/* What each kind of manifest may hold, as of kernelindex.dev/v1alpha1. */
#pragma once

#include "common/json/json_schema.h"
#include "common/manifest/manifest.h"

extern const struct shape rules_metadata;

const struct shape *rules_spec(enum manifest_kind kind);
