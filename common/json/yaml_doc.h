/* YAML 1.2 with the core schema, read as JSON values. */
#pragma once

#include "common/json/json_doc.h"

/* Returns the list of the text's documents, empty ones left out. Duplicate keys, tags other than
 * !!str, and numbers that JSON cannot hold are refused with their line, as are too many values in
 * all. */
json_t *yaml_doc_parse(const char *text, size_t size, struct error *err);

/* Where a part of a file starts, and how much of the file's limits the parts before it have used.
 */
struct yaml_place {
    size_t line;
    size_t aliased_bytes;
    size_t held_bytes; /* Of the caller's copies of the text, which count as the values' cost. */
};

/* The same for a part of a file. It adds to place->aliased_bytes, even when it fails. */
json_t *yaml_doc_parse_from(const char *text, size_t size, struct yaml_place *place,
                            struct error *err);
