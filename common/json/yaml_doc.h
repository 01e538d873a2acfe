/* YAML 1.2 with the core schema, read as JSON values. */
#pragma once

#include "common/json/json_doc.h"

/* Returns the list of the text's documents, empty ones left out. Duplicate keys, tags other than
 * !!str, and numbers that JSON cannot hold are refused with their line, as are too many values in
 * all. */
json_t *yaml_doc_parse(const char *text, size_t size, struct error *err);

/* The same for a part of a file, which starts on first_line. */
json_t *yaml_doc_parse_from(const char *text, size_t size, size_t first_line, struct error *err);
