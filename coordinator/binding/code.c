#include "coordinator/binding/code.h"

#include "common/rerun/bundle.h"

struct record_code record_code_of(const json_t *implementation)
{
    const json_t *variant = json_array_get(json_doc_at(implementation, "buildVariants"), 0);

    return (struct record_code){
        .source_digest = json_doc_text(implementation, "source.contentDigest"),
        .symbol = json_doc_text(implementation, "callable.symbol"),
        .interface = json_doc_text(implementation, "callable.interface"),
        .commit = json_doc_text(implementation, "projectRevision.commit"),
        .tree_digest = json_doc_text(implementation, "projectRevision.treeDigest"),
        .build_command = json_doc_text(variant, "install.command"),
    };
}

struct package_code package_code_of(const struct program *program, struct arena *arena)
{
    const bool several = program->sources.entries.count > 1;

    return (struct package_code){
        .entry_digest = arena_strdup(arena, program_entry_digest(program).text),
        .symbol = program->symbol,
        .tree_digest = several ? arena_strdup(arena, bundle_tree_digest(program).text) : NULL,
        .build_command = arena_take(arena, bundle_build_command(program)),
    };
}

bool code_pins_all(const struct record_code *code)
{
    return bundle_is_own_interface(code->interface);
}

enum contradiction code_contradiction(const struct record_code *stated,
                                      const struct package_code *package)
{
    if (stated->source_digest && !text_equal(stated->source_digest, package->entry_digest))
        return CODE_OTHER_ENTRY_FILE;
    if (stated->symbol && !text_equal(stated->symbol, package->symbol))
        return CODE_OTHER_SYMBOL;
    if (!code_pins_all(stated))
        return CODE_AGREES;
    if (package->tree_digest && !text_equal(stated->tree_digest, package->tree_digest))
        return CODE_OTHER_FILES;
    return text_equal(stated->build_command ? stated->build_command : "", package->build_command)
               ? CODE_AGREES
               : CODE_OTHER_OPTIONS;
}
