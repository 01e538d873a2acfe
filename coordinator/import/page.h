/* The text of a KernelIndex run page: prose around one JSON object. */
#pragma once

#include "coordinator/import/intake_reader.h"

bool page_recognize(const char *text);
MUST_CHECK int page_take(struct intake_reader *reader, const char *text);
