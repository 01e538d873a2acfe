#include "coordinator/binding/candidate.h"

json_t *traits_encode(const struct problem *problem, const struct solution *solution)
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

bool traits_decode(json_t *document, struct traits *traits)
{
    if (json_doc_integer(document, "version", 0) != TRAITS_VERSION)
        return false;
    *traits = (struct traits){
        .document = document,
        .entry_file = json_doc_text(document, "entry_file"),
        .device =
            (enum device_kind)text_index(device_kind_names, json_doc_text(document, "device")),
        .any_device = json_doc_flag(document, "any_device"),
        .toolchains = {json_doc_at(document, "toolchains")},
        .libraries = {json_doc_at(document, "libraries")},
    };
    return true;
}

struct candidate candidate_of(const struct problem *problem, const struct solution *solution,
                              struct arena *arena)
{
    struct traits *traits = arena_calloc(arena, 1, sizeof(*traits));

    traits_decode(arena_take_json(arena, traits_encode(problem, solution)), traits);
    return (struct candidate){
        .problem = problem->digest.text,
        .solution = solution->digest.text,
        .name = solution->name,
        .code = package_code_of(&solution->program, arena),
        .traits = traits,
    };
}
