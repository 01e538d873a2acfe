/* Holds one device against each shipped profile of its kind. */
#include <inttypes.h>

#include "worker/doctor/doctor.h"

static void check_compilers(const struct toolchains *toolchains, enum device_kind kind,
                            json_t *problems)
{
    if (!toolchains->c.path)
        doctor_suggest(doctor_problem(problems, "no_cc", "Install one; on Debian or Ubuntu:",
                                      "there is no working C compiler, cc, on PATH"),
                       "sudo apt-get install gcc g++ libc6-dev");
    if (kind == DEVICE_CUDA && !toolchains->cuda.path)
        doctor_problem(problems, "no_nvcc", "Install the CUDA toolkit, or name it in CUDA_HOME.",
                       "there is no working nvcc on PATH, under CUDA_HOME or under "
                       "/usr/local/cuda");
}

static void refuse_slice(json_t *problems)
{
    json_t *problem = doctor_problem(problems, "mig",
                                     "Find the slice's GPU and, when nobody uses it, turn MIG off:",
                                     "it is a MIG slice, and records are measured on whole GPUs");

    doctor_suggest(problem, "nvidia-smi -L");
    doctor_suggest(problem, "sudo nvidia-smi -i GPU --multi-instance-gpu=0");
}

static void refuse_unknown_lock(const struct slot_info *slot, json_t *problems)
{
    doctor_suggest(doctor_problem(problems, "clocks_unknown",
                                  "See what holds the GPU back, and ask again when it is idle:",
                                  INVENTORY_LOCK_UNKNOWN),
                   "nvidia-smi -i %s -q -d CLOCK,PERFORMANCE,TEMPERATURE,POWER", slot->id);
}

static void refuse_product(const struct profile *profile, const struct slot_info *slot,
                           json_t *problems)
{
    AUTO(buffer_free) struct buffer products = {0};
    const char *name;
    json_t *clocks;

    json_object_foreach (json_doc_at(profile->document, "clocks"), name, clocks)
        buffer_join(&products, ", ", name);
    doctor_problem(problems, "no_clocks_for_product", "Use one of those GPUs for these records.",
                   "the profile has no clocks for %s, only for %s", slot->name,
                   buffer_text(&products));
}

static void ask_for_lock(const struct slot_info *slot, const struct clocks *wanted,
                         json_t *problems)
{
    json_t *problem = doctor_problem(
        problems, "clocks_not_locked",
        "Lock them with `reprise-worker clocks lock`, or as below. If the GPU refuses the memory "
        "lock, "
        "as Hopper may, use --lock-memory-clocks-deferred, which holds after a reset.",
        "the profile needs %s, and the GPU has %s", clocks_describe(wanted).text,
        clocks_describe(&slot->clocks).text);

    doctor_suggest(problem, "sudo nvidia-smi -i %s --persistence-mode=1", slot->id);
    doctor_suggest(problem, "sudo nvidia-smi -i %s --lock-gpu-clocks=%" PRId64 ",%" PRId64,
                   slot->id, wanted->sm_mhz, wanted->sm_mhz);
    doctor_suggest(problem, "sudo nvidia-smi -i %s --lock-memory-clocks=%" PRId64 ",%" PRId64,
                   slot->id, wanted->memory_mhz, wanted->memory_mhz);
}

static void ask_for_release(const struct slot_info *slot, json_t *problems)
{
    json_t *problem = doctor_problem(problems, "clocks_locked",
                                     "Unlock them with `reprise-worker clocks unlock`, or:",
                                     "the profile needs unlocked clocks, and the GPU has %s",
                                     clocks_describe(&slot->clocks).text);

    doctor_suggest(problem, "sudo nvidia-smi -i %s --reset-gpu-clocks", slot->id);
    doctor_suggest(problem, "sudo nvidia-smi -i %s --reset-memory-clocks", slot->id);
}

static void check_clocks(const struct profile *profile, const struct slot_info *slot,
                         json_t *problems)
{
    struct clocks wanted;

    if (!profile_clocks(profile, slot->name, &wanted))
        refuse_product(profile, slot, problems);
    else if (clocks_match(&slot->clocks, &wanted))
        return;
    else if (clocks_locked(&wanted))
        ask_for_lock(slot, &wanted, problems);
    else
        ask_for_release(slot, problems);
}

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
        if (slot && !slot->mig && inventory_knows_lock(slot))
            check_clocks(&profile, slot, problems);
        json_array_append_new(profiles, json_pack("{ss sb so}", "name", profile.name, "verifiable",
                                                  device_works && json_array_size(problems) == 0,
                                                  "problems", problems));
    }
    return profiles;
}

json_t *doctor_examine(const struct doctor_bench *bench, const char *device, enum device_kind kind,
                       const struct slot_info *slot, const json_t *shared)
{
    const struct compiler *compiler = toolchains_for(bench->toolchains, kind);
    json_t *problems = json_deep_copy(shared);
    const char *gpu_id = slot && kind == DEVICE_CUDA ? slot->id : NULL;
    double latency_ns = 0;

    check_compilers(bench->toolchains, kind, problems);
    json_array_extend(problems, (json_t *)bench->sandbox_problems);
    if (slot && slot->mig)
        refuse_slice(problems);
    else if (slot && !inventory_knows_lock(slot))
        refuse_unknown_lock(slot, problems);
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
        "sandbox", slot && bench->sandbox ? sandbox_describe(bench->sandbox, gpu_id) : NULL,
        "test_kernel_ns", latency_ns > 0 ? json_real(latency_ns) : NULL,
        "problems", problems,
        "profiles", hold_against_profiles(bench->shipped, kind, slot, works));
    /* clang-format on */
}
