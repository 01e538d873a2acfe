#include "worker/installed/search_path.h"

#include <string.h>

const char *search_path_ours(void)
{
    const char *path = getenv("PATH");

    return path ? path : "/usr/bin:/bin";
}

void search_path_split(const char *list, struct strings *folders)
{
    for (; list && *list; list += *list == ':') {
        const size_t length = strcspn(list, ":");

        if (length > 0)
            strings_add_take(folders, xmemdup(list, length));
        list += length;
    }
}
