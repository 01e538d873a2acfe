/* Whether a package's code contradicts what a record states about its own. */
#pragma once

#include "common/base/arena.h"
#include "common/package/program.h"

/* What a record's implementation states; NULL where it does not. */
struct record_code {
    const char *source_digest;
    const char *symbol;
    const char *interface;
    const char *commit;
    const char *tree_digest;
    const char *build_command;
};

struct package_code {
    const char *entry_digest;
    const char *symbol;
    const char *tree_digest; /* NULL for a solution of one file. */
    const char *build_command;
};

enum contradiction {
    CODE_AGREES,
    CODE_OTHER_ENTRY_FILE,
    CODE_OTHER_SYMBOL,
    CODE_OTHER_FILES,
    CODE_OTHER_OPTIONS,
};

struct record_code record_code_of(const json_t *implementation); /* From its spec, or NULL. */
struct package_code package_code_of(const struct program *program, struct arena *arena);

/* Reprise's own records pin every source file, and the compile options. */
bool code_pins_all(const struct record_code *code);

/* SQL's contradicts() repeats this, for a vouch that an import overtakes. */
enum contradiction code_contradiction(const struct record_code *stated,
                                      const struct package_code *package);
