#include "coordinator/binding/differences.h"

#define LIBRARIES_PATH "software.libraries"

struct search {
    struct text_list not_libraries;
    struct software stated;
    struct software ran;
    json_t *found;
};

/* KernelBot puts a runner's name into formFactor, and FlashInfer-Bench states no architecture. A
 * framework is compared by its version. */
static bool says_nothing(const char *field, const json_t *value)
{
    return text_equal(field, "hardware.formFactor") ||
           text_equal(field, "software.framework.name") ||
           (text_equal(field, "hardware.architecture") &&
            text_equal(json_string_value(value), "unknown"));
}

/* The library whose version the field states, or NULL. */
static const char *library_of(const struct search *search, const char *path, const char *key)
{
    if (text_equal(path, LIBRARIES_PATH))
        return key;
    if (text_equal(path, "software.framework") && text_equal(key, "version"))
        return search->stated.framework;
    return text_equal(path, "software") && text_equal(key, "cudaToolkit") ? "cuda" : NULL;
}

static void compare(struct search *search, const char *path, const json_t *stated,
                    const json_t *ran)
{
    const char *key;
    json_t *value;

    json_object_foreach ((json_t *)stated, key, value) {
        AUTO_FREE char *field = xasprintf("%s%s%s", path, *path ? "." : "", key);
        const char *library = library_of(search, path, key);
        json_auto_t *other = library ? json_string(software_version(&search->ran, library))
                                     : json_incref(json_object_get(ran, key));

        if (json_is_object(value))
            compare(search, field, value, other);
        else if (!json_equal(value, other) && !says_nothing(field, value) &&
                 !(text_equal(path, LIBRARIES_PATH) && text_list_has(search->not_libraries, key)))
            json_array_append_new(search->found, json_pack("{ss sO sO?}", "field", field, "record",
                                                           value, "rerun", other));
    }
}

json_t *differences_find(const json_t *stated, const json_t *ran, struct text_list not_libraries)
{
    struct search search = {not_libraries, software_of(stated), software_of(ran), json_array()};

    compare(&search, "", stated, ran);
    return search.found;
}

void differences_add_dated(struct versions dated, const json_t *ran, json_t *found)
{
    const struct software software = software_of(ran);

    EACH_VERSION (name, dated) {
        const char *wanted = versions_get(dated, name);
        const char *version = software_version(&software, name);

        if (!version_is(version, wanted))
            json_array_append_new(found, json_pack("{ss ss ss? sb}", "field", name, "record",
                                                   wanted, "rerun", version, "dated", true));
    }
}

json_t *differences_environment(const json_t *slot_spec, const json_t *python)
{
    json_t *spec = json_deep_copy(slot_spec);
    json_t *software = json_doc_at(spec, "software");

    if (json_doc_at(python, "software")) {
        json_object_del(software, "framework");
        json_object_del(software, "libraries");
        json_object_del(software, "cudaToolkit");
        json_object_update(software, json_doc_at(python, "software"));
    }
    return spec;
}

json_t *differences_stated_versions(const json_t *stated, struct text_list not_libraries)
{
    const struct software software = software_of(stated);
    json_t *versions = software_minors(&software);

    for (size_t i = 0; i < text_list_count(not_libraries); i++)
        json_object_del(versions, text_list_at(not_libraries, i));
    return versions;
}
