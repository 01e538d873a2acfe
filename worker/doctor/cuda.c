/* What this machine lacks for any GPU to be used. reprise-trial is asked, since the worker itself
 * never loads CUDA. */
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

int64_t doctor_count_gpus(json_t *problems)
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

void doctor_explain_probe(const struct error *failure, json_t *problems)
{
    if (failure->code == ERROR_NOT_READY)
        doctor_problem(problems, "not_ready", LATE_REMEDY, "%s", failure->text);
    else
        add_probe_problem(problems, failure->text);
}
