#include "worker/machine/python.h"

#include <string.h>

#include "common/base/file.h"
#include "common/json/json_schema.h"
#include "common/package/libraries.h"
#include "worker/installed/installation.h"
#include "worker/installed/search_path.h"
#include "worker/sandbox/child.h"

#define FRONT "../lib/reprise/front"

/* The interpreter itself, and then every folder from which it imports. */
static const char where_script[] =
    "import json, os, sys; os.write(3, json.dumps([sys.executable, sys.prefix, sys.exec_prefix, "
    "sys.base_prefix, sys.base_exec_prefix] + sys.path).encode())";

enum {
    PROBE_TIMEOUT_MS = 5 * 60 * 1000
};

/* clang-format off */
static const struct json_schema places_schema = {SCHEMA_LIST, 1, 0, .item = &schema_text};

static const struct json_schema probe_schema = {FIELDS(
    MUST("python", &schema_line),
    MUST("software", OPEN_OBJECT(
        MUST("framework", OBJECT(MUST("name", &schema_line), MUST("version", TEXT_UP_TO(100)))),
        MUST("libraries", MAP_OF(&schema_line, TEXT_UP_TO(100))),
        MAY("cudaToolkit", TEXT_UP_TO(100))))),
    .open = true};
/* clang-format on */

char *python_setting_name(const char *setting, const char **interpreter)
{
    const size_t length = strcspn(setting, "=/");

    if (length == 0 || setting[length] != '=')
        return NULL;
    *interpreter = setting + length + 1;
    return xmemdup(setting, length);
}

char *python_locate(const char *given, struct error *err)
{
    AUTO_FREE char *found = file_find_program(given);

    if (!found || file_is_folder(found)) {
        error_set(err, ERROR_FAILED, "\"%s\" is no program; name the environment's bin/python",
                  given);
        return NULL;
    }

    AUTO_FREE char *here = file_absolute(".");
    return *found == '/' ? xstrdup(found) : xasprintf("%s/%s", here, found);
}

static json_t *ask(const struct child_spec *spec, struct error *err)
{
    AUTO(buffer_free) struct buffer answer = {0};

    if (child_run(*spec, PROBE_TIMEOUT_MS, &answer, err) < 0)
        return NULL;
    if (answer.size > 0)
        return json_doc_parse(answer.data, answer.size, 1, err);
    error_set(err, ERROR_FAILED, "%s does not answer as Python does", spec->argv[0]);
    return NULL;
}

/* Outside the sandbox, which cannot hold the environment before we know where that lies. */
static int find_places(const char *interpreter, struct python *python, struct error *err)
{
    const char *const argv[] = {interpreter, "-I", "-B", "-c", where_script, NULL};
    json_auto_t *places = ask(&(struct child_spec){argv, .has_events = true}, err);
    size_t index;
    json_t *place;

    if (!places || json_schema_check(places, &places_schema, "", err) < 0)
        return -1;
    python->interpreter = xstrdup(json_string_value(json_array_get(places, 0)));
    json_array_foreach (places, index, place)
        mounts_add_inferred(&python->mounts, json_string_value(place));
    return 0;
}

static char *make_search_path(const struct python *python, const struct toolchains *toolchains)
{
    AUTO_FREE char *own = file_folder_of(python->interpreter);
    struct buffer path = {0};

    buffer_puts(&path, own);
    if (python->toolkit)
        buffer_printf(&path, ":%s/bin", python->toolkit);
    /* cc and c++ are on our PATH, and so is a GPU's compiler unless it was found in its toolkit. */
    buffer_join(&path, ":", search_path_ours());
    FOR_DEVICE_KINDS (kind) {
        const char *compiler = toolchains->of_kind[kind].path;
        AUTO_FREE char *folder = compiler ? file_folder_of(compiler) : NULL;

        if (folder && device_support[kind]->toolkit_folder)
            buffer_join(&path, ":", folder);
    }
    return buffer_release(&path);
}

void python_command(const struct python *python, const char *command, struct strings *argv)
{
    strings_add(argv, python->interpreter);
    strings_add(argv, "-I");
    strings_add(argv, "-B");
    strings_add(argv, python->front);
    strings_add(argv, command);
}

static int ask_front(const struct sandbox *sandbox, struct python *python, struct error *err)
{
    AUTO(strings_free) struct strings argv = {0};

    python_command(python, "probe", &argv);
    for (const struct python_library *library = python_libraries; library->name; library++)
        strings_add_take(
            &argv, xasprintf("%s=%s:%s", library->name, library->module, library->distribution));

    const struct child_spec spec = {
        .argv = (const char *const *)argv.items,
        .has_events = true,
        .confinement = &(struct confinement){sandbox, &python->mounts},
    };
    json_auto_t *answer = ask(&spec, err);
    if (json_doc_text(answer, "absent"))
        return FAIL(err, "%s", json_doc_text(answer, "absent"));
    if (!answer || json_schema_check(answer, &probe_schema, "", err) < 0)
        return -1;
    python->version = xstrdup(json_doc_text(answer, "python"));
    python->software = json_incref(json_doc_at(answer, "software"));
    return 0;
}

/* PyTorch's extensions need an nvcc of its own major version. */
static void choose_toolkit(const struct toolchains *toolchains, struct python *python)
{
    const char *cuda = json_doc_text(python->software, "cudaToolkit");
    struct compiler nvcc = {0};

    if (!toolchains_nvcc_differs(toolchains, cuda))
        return;
    python->toolkit = toolchains_find_nvcc(toolchains, cuda, &nvcc);
    if (!python->toolkit)
        return;
    mounts_add_inferred(&python->mounts, python->toolkit);
    json_object_set_new(python->software, "compiler", json_string(nvcc.summary));
    free(nvcc.path);
    free(nvcc.version);
}

int python_probe(const char *name, const char *interpreter, const struct sandbox *sandbox,
                 const struct toolchains *toolchains, struct python *python, struct error *err)
{
    AUTO_FREE char *front = installation_path(FRONT);
    AUTO_FREE char *located = python_locate(interpreter, err);

    *python = (struct python){.name = xstrdup(name), .front = file_absolute(front)};
    if (!located || find_places(located, python, err) < 0)
        return -1;
    if (!file_exists(python->front))
        return FAIL(err, "the Python front %s is missing; install the worker again", front);
    if (ask_front(sandbox, python, err) < 0)
        return -1;
    choose_toolkit(toolchains, python);
    python->search_path = make_search_path(python, toolchains);
    return 0;
}

void python_free(struct python *python)
{
    free(python->name);
    free(python->interpreter);
    free(python->front);
    free(python->version);
    free(python->search_path);
    free(python->toolkit);
    json_decref(python->software);
    mounts_free(&python->mounts);
    *python = (struct python){0};
}

char *python_describe(const struct python *python)
{
    const char *framework = json_doc_text(python->software, "framework.name");
    struct buffer text = {0};
    const char *name;
    json_t *version;

    buffer_printf(&text, "Python %s, %s %s", python->version, framework,
                  json_doc_text(python->software, "framework.version"));
    json_object_foreach (json_doc_at(python->software, "libraries"), name, version)
        if (!text_equal(name, framework))
            buffer_printf(&text, ", %s %s", name, json_string_value(version));
    if (json_doc_text(python->software, "cudaToolkit"))
        buffer_printf(&text, ", CUDA %s", json_doc_text(python->software, "cudaToolkit"));
    if (python->toolkit)
        buffer_printf(&text, ", %s", json_doc_text(python->software, "compiler"));
    return buffer_release(&text);
}
