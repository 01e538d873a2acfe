/* What keeps an NVIDIA GPU from verifying, and how to mend it. What the machine lacks of CUDA is
 * asked of reprise-trial, since the worker itself never loads CUDA. */
#include <inttypes.h>

#include "common/base/file.h"
#include "common/base/process.h"
#include "common/json/json_schema.h"
#include "worker/doctor/doctor.h"

#define PROBE_REMEDY "See whether the driver works, and what the kernel's log says of the GPU:"
#define LATE_REMEDY                                                                             \
    "A worker waits for it. On a host with NVSwitch, see that nvidia-fabricmanager runs; else " \
    "that the GPU's compute mode lets a process in."

enum {
    ANSWER_TIMEOUT_MS = 5 * 60 * 1000
};

static const struct lack {
    const char *part;
    const char *code;
    const char *remedy;
    const char *command;
} lacks[] = {
    {"backend", "no_backend", "Install CUDA 12.8 or later with CUPTI and nvml.h, and build again:",
     "cmake -B build -DREPRISE_CUDA=ON && cmake --build build"},
    {"driver", "no_driver",
     "On a machine with an NVIDIA GPU, install or update the driver. Start a container with "
     "access to the GPUs, as by `docker run --gpus all`."},
    {"ready", "not_ready", LATE_REMEDY},
    {"gpu", "no_gpu",
     "Check that CUDA_VISIBLE_DEVICES hides no GPU, and that this lists one:", "nvidia-smi -L"},
    {"cupti", "no_cupti",
     "Install a CUPTI from CUDA 12.8 to 13.x that works with the driver. Name its toolkit in "
     "CUDA_HOME, or put its folder on LD_LIBRARY_PATH."},
    {"nvml", "no_nvml",
     "Install the libnvidia-ml.so.1 of the running driver. A container needs `utility` in "
     "NVIDIA_DRIVER_CAPABILITIES."},
};

static const struct json_schema answer_schema = {
    FIELDS(MUST("gpus", &schema_natural), MUST("lacks", MAP_OF(&schema_line, &schema_text))),
    .open = true};

static json_t *ask_for_requirements(struct error *err)
{
    AUTO_FREE char *program = file_beside_program(TRIAL_PROGRAM);
    AUTO(buffer_free) struct buffer text = {0};
    const struct process_spec spec = {.argv = (const char *const[]){program, "requirements", NULL},
                                      .answers_on_extra_fd = true};

    if (process_run(&spec, ANSWER_TIMEOUT_MS, &text, err) < 0)
        return NULL;

    json_auto_t *answer = json_doc_parse(buffer_text(&text), text.size, 1, err);
    return answer && json_schema_check(answer, &answer_schema, "", err) == 0 ? json_incref(answer)
                                                                             : NULL;
}

static void add_probe_problem(json_t *problems, const char *why)
{
    json_t *problem = doctor_problem(problems, "probe_failed", PROBE_REMEDY, "%s", why);

    doctor_suggest(problem, "nvidia-smi");
    doctor_suggest(problem, "sudo dmesg | grep NVRM");
}

static int64_t count(json_t *problems)
{
    struct error err;
    json_auto_t *answer = ask_for_requirements(&err);

    if (!answer)
        add_probe_problem(problems, err.text);
    for (size_t i = 0; i < COUNT_OF(lacks); i++) {
        const char *why = json_doc_text(json_doc_at(answer, "lacks"), lacks[i].part);
        json_t *problem =
            why ? doctor_problem(problems, lacks[i].code, lacks[i].remedy, "%s", why) : NULL;

        if (problem && lacks[i].command)
            doctor_suggest(problem, "%s", lacks[i].command);
    }
    return json_doc_integer(answer, "gpus", 0);
}

static void explain_probe(const struct error *failure, json_t *problems)
{
    if (failure->code == ERROR_NOT_READY)
        doctor_problem(problems, "not_ready", LATE_REMEDY, "%s", failure->text);
    else
        add_probe_problem(problems, failure->text);
}

static void ask_for_compiler(json_t *problems)
{
    doctor_problem(problems, "no_nvcc", "Install the CUDA toolkit, or name it in CUDA_HOME.",
                   "there is no working nvcc on PATH, under CUDA_HOME or under /usr/local/cuda");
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

static void check_slot(const struct slot_info *slot, json_t *problems)
{
    if (slot->mig)
        refuse_slice(problems);
    else if (!inventory_knows_lock(slot))
        refuse_unknown_lock(slot, problems);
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
        "lock, as Hopper may, use --lock-memory-clocks-deferred, which holds after a reset.",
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

static void judge_health(const struct slot_info *slot, const struct health *health,
                         json_t *problems)
{
    AUTO(buffer_free) struct buffer reason = {0};

    health_find_disturbance(health, &slot->clocks, &reason);
    if (*health->hardware_fault)
        doctor_suggest(doctor_problem(problems, "hardware_fault",
                                      "Reset the GPU, and have it replaced if the fault returns:",
                                      "%s", health->hardware_fault),
                       "sudo nvidia-smi -i %s --gpu-reset", slot->id);
    else if (health->foreign_processes > 0)
        doctor_suggest(doctor_problem(problems, "foreign_processes",
                                      "Give the worker the GPU to itself. This lists the others:",
                                      "%s, so reruns would be unclean", buffer_text(&reason)),
                       "nvidia-smi -i %s --query-compute-apps=pid,process_name --format=csv",
                       slot->id);
    else if (health->foreign_memory_bytes > 0)
        doctor_problem(problems, "foreign_processes",
                       "Give the worker the GPU to itself. In a container, only nvidia-smi on the "
                       "host lists the others.",
                       "%s, so reruns would be unclean", buffer_text(&reason));
    else if (*health->unread)
        doctor_problem(problems, "unread",
                       "Run the worker where NVML may read the GPU and list its processes; a "
                       "container may need the host's process namespace.",
                       "%s, so reruns would be unclean", health->unread);
    else if (reason.size > 0)
        doctor_suggest(doctor_problem(problems, "disturbed",
                                      "Check the GPU's cooling and power supply:",
                                      "%s, so reruns would be unclean", reason.data),
                       "nvidia-smi -i %s -q -d PERFORMANCE,TEMPERATURE,POWER", slot->id);
}

const struct device_advice cuda_advice = {
    .ask_for_compiler = ask_for_compiler,
    .kernel_remedy = "The kernel is sound, so check that nvcc suits the driver, the GPU and the "
                     "host's C++ compiler.",
    .count = count,
    .explain_probe = explain_probe,
    .check_slot = check_slot,
    .check_clocks = check_clocks,
    .judge_health = judge_health,
};
