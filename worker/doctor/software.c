/* The sandbox and the Python environments, as `run` would have them. */
#include "worker/doctor/doctor.h"

json_t *doctor_check_sandbox(const struct settings *settings, const char *folder,
                             struct inventory *host)
{
    json_t *problems = json_array();
    struct error err;

    if (inventory_open_sandbox(host, &settings->sandbox, folder, &err) == 0)
        return problems;
    doctor_suggest(doctor_problem(problems, "no_sandbox",
                                  "Take a host with Linux 5.13 or later, Landlock and a "
                                  "kernel.yama.ptrace_scope below 2, or one that "
                                  "permits user namespaces and has bubblewrap:",
                                  "%s", err.text),
                   "sudo apt-get install bubblewrap");
    return problems;
}

static json_t *check_python(const char *name, const char *interpreter, struct inventory *host)
{
    json_t *problems = json_array();
    json_t *entry = json_pack("{ss so so}", "name", name, "interpreter",
                              json_doc_clean_text(interpreter), "problems", problems);
    struct error err;

    if (inventory_add_python(host, name, interpreter, &err) < 0) {
        doctor_problem(problems, "python_unusable",
                       "Install PyTorch there, or name another with `reprise-worker init --python`."
                       " If it works outside the sandbox, give `init` its folders with --show.",
                       "%s", err.text);
        return entry;
    }

    const struct python *python = &host->pythons.items[host->pythons.count - 1];
    AUTO_FREE char *summary = python_describe(python);
    json_object_set_new(entry, "summary", json_string(summary));
    json_object_set(entry, "software", python->software);
    if (!host->toolchains.cxx.path)
        doctor_suggest(doctor_problem(problems, "no_cxx", "Install one; on Debian or Ubuntu:",
                                      "there is no c++ on PATH, so no extension can be built"),
                       "sudo apt-get install g++");

    const char *cuda = json_doc_text(python->software, "cudaToolkit");
    if (!python->toolkit && toolchains_nvcc_differs(&host->toolchains, cuda))
        doctor_problem(problems, "no_nvcc",
                       "Install that toolkit too, in a folder such as /usr/local/cuda-13.0.",
                       "its PyTorch is for CUDA %s, and there is no nvcc of that major version",
                       cuda);
    return entry;
}

json_t *doctor_check_pythons(const struct settings *settings, struct inventory *host)
{
    const char *variable = getenv("REPRISE_PYTHON");
    json_t *entries = json_array();

    EACH (setting, settings->pythons) {
        const char *interpreter;
        AUTO_FREE char *name = python_setting_name(*setting, &interpreter);

        json_array_append_new(entries, check_python(name, interpreter, host));
    }
    if (settings->pythons.count == 0 && variable && *variable)
        json_array_append_new(entries, check_python(PYTHON_DEFAULT_NAME, variable, host));
    return entries;
}
