/* The header libraries that the sources' images had, such as CUTLASS, as this machine has them. */
#pragma once

#include "common/base/digest.h"
#include "common/base/text.h"

/* Each names a folder or a list of them, and package code inherits it. Ends with NULL. */
extern const char *const headers_variables[];

/* Adds the folders that those name, and those in which the images kept theirs, if they exist. */
void headers_find(struct strings *folders);

/* For a cache's key. It changes with the variables, with where the folders lead, and with the
 * release of a CUTLASS in them. */
struct digest headers_identify(void);
