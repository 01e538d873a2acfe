/* Writes JSON values as block YAML. `verify` compares the bytes, so they must not depend on the
 * version of a library's emitter. */
#pragma once

#include "common/json/json_doc.h"

/* Appends the lines of a list or an object that is not empty, `depth` levels in. All text is
 * quoted and in ASCII, so that YAML 1.1 and 1.2 read it alike. */
void yaml_text_append(const json_t *value, int depth, struct buffer *out);
