#include "coordinator/binding/candidate.h"

#include <string.h>

#include "common/package/libraries.h"

static void add_ties(const struct ties *ties, json_t *traits)
{
    json_t *pinned = json_object();

    for (enum tie tie = 0; tie < TIE_COUNT; tie++)
        json_object_set_new(traits, tie_names[tie], json_doc_from_strings(&ties->of[tie]));
    EACH (pin, ties->of[TIE_PINS]) {
        AUTO_FREE char *name = xmemdup(*pin, strcspn(*pin, "="));
        const struct python_library *library = libraries_by_distribution(name);

        /* Such as torch==2.* says less than the record's date does. */
        if (library && strchr(*pin, '.'))
            json_object_set_new(pinned, library->name, json_string(strrchr(*pin, '=') + 1));
    }
    json_object_set_new(traits, "pinned", pinned);
}

json_t *traits_encode(const struct problem *problem, const struct solution *solution)
{
    const struct program *program = &solution->program;
    AUTO(strings_free) struct strings toolchains = {0};
    AUTO(strings_free) struct strings libraries = {0};
    AUTO(ties_free) struct ties ties = {0};

    package_toolchains(problem, solution, &toolchains);
    package_libraries(problem, solution, &libraries);
    ties_find(program, &ties);
    ties_find(problem_reference(problem, program->device), &ties);
    /* The sandbox has no network, so these must be there already. */
    EACH (name, ties.of[TIE_INSTALLS]) {
        const struct python_library *library = libraries_by_distribution(*name);

        if (library && !strings_has(&libraries, library->name))
            strings_add(&libraries, library->name);
    }
    /* clang-format off */
    json_t *traits = json_pack("{si ss ss sb so so}",
        "version", TRAITS_VERSION,
        "entry_file", program->entry_file,
        "device", device_kind_names[program->device],
        "any_device", program->any_device,
        "toolchains", json_doc_from_strings(&toolchains),
        "libraries", json_doc_from_strings(&libraries));
    /* clang-format on */
    add_ties(&ties, traits);
    return traits;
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
        .pinned = {json_doc_at(document, "pinned")},
    };
    for (enum tie tie = 0; tie < TIE_COUNT; tie++)
        traits->ties[tie].list = json_doc_at(document, tie_names[tie]);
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
