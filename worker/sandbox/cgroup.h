/* Caps on memory and processes that the kernel enforces, where cgroup v2 is delegated to us. */
#pragma once

#include "worker/sandbox/limit.h"

char *cgroup_find_own(void); /* Its folder, for the caller to free; or NULL. */

/* Moves us into a leaf, so that the folder can have capped children. It does nothing and is false
 * unless the folder is delegated, has both controllers, and holds no other process. */
bool cgroup_adopt(const char *folder);

/* Makes a capped child of an adopted folder. The caller removes it once it is empty, and frees the
 * path. */
char *cgroup_make(const char *folder, const struct limits *limits, struct error *err);

bool cgroup_ran_out_of_memory(const char *cgroup);
