/* Where the worker's own programs lie. */
#pragma once

/* The path of `name`, seen from the folder in which this program was when it first asked. So it
 * stays right when an upgrade replaces the program. The caller frees it. */
char *installation_path(const char *name);
