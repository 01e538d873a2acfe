/* Arithmetic on axes, as Python writes it: + - * / // % ** and parentheses. */
#pragma once

#include "common/json/json_doc.h"

/* axes maps names to integers. A name that it lacks fails with ERROR_NOT_FOUND. The result must
 * be a whole number. */
MUST_CHECK int expression_evaluate(const char *text, const json_t *axes, int64_t *value,
                                   struct error *err);
