/* Lists of folders with colons between them, such as PATH. */
#pragma once

#include "common/base/text.h"

const char *search_path_ours(void); /* Our PATH, or the usual one. */

/* Adds the folders of a list, which may be NULL. */
void search_path_split(const char *list, struct strings *folders);
