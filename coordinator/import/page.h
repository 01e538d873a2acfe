/* The text of a KernelIndex run page: prose around one JSON object. */
#pragma once

#include "coordinator/import/intake_reader.h"

/* A page is copied several times while it is read, and so has a limit of its own. */
MUST_CHECK int page_check_size(const char *text, struct error *err);

bool page_recognize(const char *text);
MUST_CHECK int page_take(struct intake_reader *reader, const char *text);
