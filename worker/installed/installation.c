#include "worker/installed/installation.h"

#include "common/base/file.h"

char *installation_path(const char *name)
{
    static char *folder; /* Set once, and ends with a slash. */

    if (!folder)
        folder = file_beside_program("");
    return xasprintf("%s%s", folder, name);
}
