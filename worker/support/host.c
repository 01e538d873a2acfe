#include "worker/support/support.h"

static int add_flags(const char *architecture, struct strings *argv, struct error *err)
{
    static const char *const flags[] = {"-O3", "-march=native", "-shared", "-fPIC"};

    (void)architecture, (void)err;
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        strings_add(argv, flags[i]);
    return 0;
}

const struct device_support host_support = {
    .missing_compiler = "the C compiler is missing: there is no cc on PATH",
    .add_flags = add_flags,
    .link_flag = "-lm",
};
