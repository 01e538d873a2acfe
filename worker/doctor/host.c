#include "worker/doctor/doctor.h"

static void ask_for_compiler(json_t *problems)
{
    doctor_suggest(doctor_problem(problems, "no_cc", "Install one; on Debian or Ubuntu:",
                                  "there is no working C compiler, cc, on PATH"),
                   "sudo apt-get install gcc g++ libc6-dev");
}

const struct device_advice host_advice = {
    .ask_for_compiler = ask_for_compiler,
    .kernel_remedy = "The kernel is sound, so check that cc has the C library's headers, and that "
                     "the folder's file system lets code run.",
};
