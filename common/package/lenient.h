/* What the loaders of SOL-ExecBench and FlashInfer-Bench take beyond their schemas' plain form: a
 * `type` left out, a number or a flag written as text, and Python's words for NaN and infinity. */
#pragma once

#include "common/json/json_doc.h"

/* As json_doc_parse(), but NaN, Infinity and -Infinity are read as text. */
json_t *lenient_parse(const char *data, size_t size, size_t first_line, struct error *err);

/* Of a document that lenient_parse() takes: the same with every number as the text that it is
 * written in, which tells 2 from 2.0 and keeps all 64 bits. */
json_t *lenient_parse_literals(const char *data, size_t size);

/* These rewrite a document in place. What they cannot read, they leave for a schema to refuse. */
void lenient_definition(json_t *definition);
void lenient_case(json_t *line);
void lenient_spec(json_t *spec);

/* A scalar input as Python's json module is to read it, for the caller to free; or NULL if it is
 * none. `literal` is the same value out of lenient_parse_literals(). */
char *lenient_scalar(const json_t *value, const json_t *literal);
