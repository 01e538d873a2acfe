/* Holds one device against each shipped profile of its kind. */
#include "worker/doctor/doctor.h"

static json_t *hold_against_profiles(const json_t *shipped, enum device_kind kind,
                                     const struct slot_info *slot, bool device_works)
{
    json_t *profiles = json_array();
    size_t index;
    json_t *document;

    json_array_foreach (shipped, index, document) {
        struct profile profile;
        struct error err;

        if (profile_decode(document, &profile, &err) < 0 || profile.device != kind)
            continue;

        json_t *problems = json_array();
        if (slot && device_traits[kind]->has_clocks && !slot->mig && inventory_knows_lock(slot))
            device_advice[kind]->check_clocks(&profile, slot, problems);
        json_array_append_new(profiles, json_pack("{ss sb so}", "name", profile.name, "verifiable",
                                                  device_works && json_array_size(problems) == 0,
                                                  "problems", problems));
    }
    return profiles;
}

json_t *doctor_examine(const struct doctor_bench *bench, const char *device, enum device_kind kind,
                       const struct slot_info *slot, const json_t *shared)
{
    const struct compiler *compiler = &bench->toolchains->of_kind[kind];
    json_t *problems = json_deep_copy(shared);
    double latency_ns = 0;

    if (!bench->toolchains->of_kind[DEVICE_HOST].path)
        host_advice.ask_for_compiler(problems);
    if (kind != DEVICE_HOST && !compiler->path)
        device_advice[kind]->ask_for_compiler(problems);
    json_array_extend(problems, (json_t *)bench->sandbox_problems);
    if (slot && device_traits[kind]->has_clocks)
        device_advice[kind]->check_slot(slot, problems);
    if (slot && json_array_size(problems) == 0)
        latency_ns = doctor_run_kernel(bench, slot, problems);

    const bool works = latency_ns > 0 && json_array_size(problems) == 0;
    /* clang-format off */
    return json_pack("{ss ss? ss? ss? so? sb ss? so? so? so so}",
        "device", device,
        "name", slot ? slot->name : NULL,
        "id", slot ? slot->id : NULL,
        "driver", slot ? json_doc_text(slot->environment.spec, "software.driver") : NULL,
        "clocks", slot ? clocks_encode(&slot->clocks) : NULL,
        "clocks_known", slot && inventory_knows_lock(slot),
        "compiler", compiler->path ? compiler->summary : NULL,
        "sandbox", slot && bench->sandbox ? sandbox_describe(bench->sandbox, slot) : NULL,
        "test_kernel_ns", latency_ns > 0 ? json_real(latency_ns) : NULL,
        "problems", problems,
        "profiles", hold_against_profiles(bench->shipped, kind, slot, works));
    /* clang-format on */
}
