#include "coordinator/binding/candidate.h"

#include "common/rerun/bundle.h"

json_t *candidate_traits(const struct problem *problem, const struct solution *solution)
{
    const struct program *program = &solution->program;
    AUTO(strings_free) struct strings toolchains = {0};
    AUTO(strings_free) struct strings libraries = {0};

    package_toolchains(problem, solution, &toolchains);
    package_libraries(problem, solution, &libraries);
    /* clang-format off */
    return json_pack("{si ss ss sb so so}",
        "version", TRAITS_VERSION,
        "entry_file", program->entry_file,
        "device", device_kind_names[program->device],
        "any_device", program->any_device,
        "toolchains", json_doc_from_strings(&toolchains),
        "libraries", json_doc_from_strings(&libraries));
    /* clang-format on */
}

struct candidate candidate_of(const struct problem *problem, const struct solution *solution,
                              struct arena *arena)
{
    const struct program *program = &solution->program;
    const bool several = program->sources.entries.count > 1;

    return (struct candidate){
        .problem = problem->digest.text,
        .solution = solution->digest.text,
        .name = solution->name,
        .entry_digest = arena_strdup(arena, program_entry_digest(program).text),
        .symbol = program->symbol,
        .tree_digest = several ? arena_strdup(arena, bundle_tree_digest(program).text) : NULL,
        .build_command = arena_take(arena, bundle_build_command(program)),
        .traits = arena_take_json(arena, candidate_traits(problem, solution)),
    };
}

bool candidate_runs_on(const struct candidate *candidate, enum device_kind kind)
{
    return json_doc_flag(candidate->traits, "any_device") ||
           text_equal(json_doc_text(candidate->traits, "device"), device_kind_names[kind]);
}
