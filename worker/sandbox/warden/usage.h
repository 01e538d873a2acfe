/* What our descendants use. */
#pragma once

#include <sys/types.h>

#include "common/base/text.h"

struct descendant {
    pid_t pid;
    pid_t parent;
    int64_t threads;
    int64_t memory_bytes; /* Without mapped files; a page that several share counts for each. */
};

struct descendants {
    struct descendant *items;
    size_t count;
};

struct descendants usage_find_descendants(void); /* The caller frees the items. */

bool usage_is_descendant(int64_t pid); /* The id may be a thread's. */
bool usage_is_thread_of(pid_t process, int64_t id);

/* Its memory, with each shared page divided among those who share it. This is slow. */
int64_t usage_fair_memory(const struct descendant *process);

/* A descriptor stays with its file, whatever package code does to the path that it was opened by.
 */
struct label usage_path_of(int fd);
bool usage_lies_in(const char *folder, int fd); /* The folder's path has no link in it. */

int64_t usage_of_folder(const char *path);      /* In bytes; follows no link. */
int64_t usage_of_file_system(const char *path); /* The same for a whole one, at once. */
