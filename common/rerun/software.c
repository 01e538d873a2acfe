#include "common/rerun/software.h"

#include <ctype.h>
#include <string.h>

#define NVCC_PREFIX "nvcc "

const char *software_version(const json_t *software, const char *name)
{
    const char *compiler = json_doc_text_or(software, "compiler", "");

    if (text_equal(json_doc_text(software, "framework.name"), name))
        return json_doc_text(software, "framework.version");
    if (text_equal(name, "cuda") && json_doc_at(software, "cudaToolkit"))
        return json_doc_text(software, "cudaToolkit");
    if (text_equal(name, "nvcc") && text_starts_with(compiler, NVCC_PREFIX))
        return compiler + strlen(NVCC_PREFIX);
    return json_string_value(json_object_get(json_doc_at(software, "libraries"), name));
}

static bool starts_with_parts(const char *version, const char *wanted, size_t length)
{
    return version && strncmp(version, wanted, length) == 0 &&
           !isdigit((unsigned char)version[length]);
}

bool version_is(const char *version, const char *wanted)
{
    return starts_with_parts(version, wanted, strlen(wanted));
}

int version_distance(const char *version, const char *wanted)
{
    size_t length = strcspn(wanted, ".");

    if (version_is(version, wanted))
        return 0;
    if (wanted[length])
        length += 1 + strcspn(wanted + length + 1, ".");
    return starts_with_parts(version, wanted, length) ? 1 : 2;
}
