/* A package as one of a record's candidates: all that binding and planning need to know of its
 * solution, so that they need not read it. */
#pragma once

#include "common/base/arena.h"
#include "common/package/package.h"

/* Stored traits of another version are worked out afresh from the package's files. Raise it with
 * any change to what candidate_traits() returns for a package. */
enum {
    TRAITS_VERSION = 1
};

struct candidate {
    int64_t id; /* 0 until it is stored. */
    const char *problem;
    const char *solution;
    const char *name; /* The solution's. */
    const char *entry_digest;
    const char *symbol;
    const char *tree_digest; /* NULL for a solution of one file. */
    const char *build_command;
    const json_t *traits;
    const json_t *commits; /* Those that hold all its files; may be NULL for one file. */
    const char *since;     /* When it was added, or vouched for. */
    bool edited;
    bool vouched;
    bool other_task; /* On the record's date its checkout had, or may have had, another task. */
};

struct candidates {
    struct candidate *items;
    size_t count;
};

/* {version, entry_file, device, any_device, toolchains, libraries} */
json_t *candidate_traits(const struct problem *problem, const struct solution *solution);

/* What the two parts tell. It borrows from them, and the arena owns the rest. */
struct candidate candidate_of(const struct problem *problem, const struct solution *solution,
                              struct arena *arena);

bool candidate_runs_on(const struct candidate *candidate, enum device_kind kind);
