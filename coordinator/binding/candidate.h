/* A package as one of a record's candidates: all that binding and planning need to know of its
 * solution, so that they need not read it. */
#pragma once

#include "common/json/text_list.h"
#include "common/package/package.h"
#include "common/rerun/software.h"
#include "coordinator/binding/code.h"
#include "coordinator/binding/ties.h"

/* Stored traits of another version are worked out afresh from the package's files, until `migrate`
 * stores them. Raise it with any change to what traits_encode() returns for a package. */
enum {
    TRAITS_VERSION = 2
};

/* A view of the document that is stored. */
struct traits {
    json_t *document;
    const char *entry_file;
    enum device_kind device;
    bool any_device;
    struct text_list toolchains;
    struct text_list libraries;
    struct text_list ties[TIE_COUNT];
    struct versions pinned; /* Those of its pins that are of libraries, by their names. */
};

struct candidate {
    int64_t id; /* 0 until it is stored. */
    const char *problem;
    const char *solution;
    const char *name; /* The solution's. */
    struct package_code code;
    const struct traits *traits;
    struct text_list commits; /* Those that hold all its files; it may be empty for one file. */
    const char *since;        /* When it was added, or vouched for. */
    bool edited;
    bool vouched;
    bool other_task; /* On the record's date its checkout had, or may have had, another problem. */
};

struct candidates {
    struct candidate *items;
    size_t count;
};

json_t *traits_encode(const struct problem *problem, const struct solution *solution);
bool traits_decode(json_t *document, struct traits *traits); /* False for another version. */

/* What the two parts tell. It borrows from them, and the arena owns the rest. */
struct candidate candidate_of(const struct problem *problem, const struct solution *solution,
                              struct arena *arena);
