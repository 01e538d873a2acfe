#include "common/rerun/software.h"

#include <ctype.h>
#include <string.h>

#define NVCC_PREFIX "nvcc "
#define DIGITS "0123456789"

const char *versions_get(struct versions versions, const char *name)
{
    return json_string_value(json_object_get(versions.object, name));
}

size_t versions_count(struct versions versions)
{
    return json_object_size(versions.object);
}

struct software software_of(const json_t *holder)
{
    const json_t *software = json_object_get(holder, "software");
    const char *compiler = json_doc_text_or(software, "compiler", "");

    return (struct software){
        .framework = json_doc_text(software, "framework.name"),
        .framework_version = json_doc_text(software, "framework.version"),
        .cuda = json_doc_text(software, "cudaToolkit"),
        .nvcc = text_starts_with(compiler, NVCC_PREFIX) ? compiler + strlen(NVCC_PREFIX) : NULL,
        .libraries = {json_doc_at(software, "libraries")},
    };
}

const char *software_version(const struct software *software, const char *name)
{
    const char *listed = versions_get(software->libraries, name);

    if (software->cuda && text_equal(name, "cuda"))
        return software->cuda;
    if (software->framework_version && text_equal(software->framework, name))
        return software->framework_version;
    return !listed && text_equal(name, "nvcc") ? software->nvcc : listed;
}

/* Moves *version to its major and minor, and returns their length. */
static size_t find_minor(const char **version)
{
    const char *major = *version + (**version == 'v');
    size_t length = strspn(major, DIGITS);

    if (length == 0)
        return strlen(*version);
    *version = major;
    return major[length] == '.' ? length + 1 + strspn(major + length + 1, DIGITS) : length;
}

static void add_minor(json_t *minors, const char *name, const char *version)
{
    if (!name || !version)
        return;

    const size_t length = find_minor(&version);
    json_object_set_new(minors, name, json_stringn(version, length));
}

json_t *software_minors(const struct software *software)
{
    json_t *minors = json_object();

    EACH_VERSION (name, software->libraries)
        add_minor(minors, name, versions_get(software->libraries, name));
    add_minor(minors, software->framework, software->framework_version);
    add_minor(minors, "cuda", software->cuda);
    return minors;
}

bool version_has_minor(const char *version, const char *minor)
{
    const size_t length = version ? find_minor(&version) : 0;

    return version && strlen(minor) == length && strncmp(version, minor, length) == 0;
}

struct label version_minor(const char *version)
{
    const size_t length = find_minor(&version);
    struct label minor;

    text_copy(minor.text, length < sizeof(minor.text) ? length + 1 : sizeof(minor.text), version);
    return minor;
}

bool version_is(const char *version, const char *wanted)
{
    const size_t length = strlen(wanted);

    return version && strncmp(version, wanted, length) == 0 &&
           !isdigit((unsigned char)version[length]);
}

int version_distance(const char *version, const char *wanted)
{
    if (version_is(version, wanted))
        return 0;
    return version_has_minor(version, version_minor(wanted).text) ? 1 : 2;
}

bool software_differs(const struct software *software, struct versions wanted)
{
    EACH_VERSION (name, wanted) {
        const char *has = software_version(software, name);

        if (has && version_distance(has, versions_get(wanted, name)) > 1)
            return true;
    }
    return false;
}
