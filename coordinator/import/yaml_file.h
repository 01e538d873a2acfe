/* A whole file of YAML documents, which may have been pasted or cut off. */
#pragma once

#include "coordinator/import/intake_reader.h"

/* It cuts the text for a while, and leaves it as it was. */
MUST_CHECK int yaml_file_take(struct intake_reader *reader, char *text);
