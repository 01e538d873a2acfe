/* A whole file of YAML documents, which may have been pasted or cut off. */
#pragma once

#include "coordinator/import/intake_reader.h"

MUST_CHECK int yaml_file_take(struct intake_reader *reader, const char *text);
