#include "worker/cli/time_needs.h"

#include <stdio.h>
#include <sys/stat.h>

#include "common/base/file.h"
#include "worker/machine/settings.h"

int time_find_python(const char *given, struct inventory *inventory, struct error *err)
{
    AUTO_FREE char *folder = settings_folder(NULL);
    AUTO(settings_free) struct settings settings = {0};
    const char *variable = getenv("REPRISE_PYTHON");
    const char *wanted = given ? given : variable && *variable ? variable : NULL;

    if (settings_read(folder, &settings, err) < 0 && err->code != ERROR_NOT_FOUND)
        fprintf(stderr, "warning: %s\n", err->text);
    EACH (setting, settings.pythons) {
        const char *interpreter;
        AUTO_FREE char *name = python_setting_name(*setting, &interpreter);

        if (name && (!wanted || text_equal(name, wanted)))
            return inventory_add_python(inventory, name, interpreter, err);
    }
    if (inventory_add_python(inventory, PYTHON_DEFAULT_NAME, wanted ? wanted : "python3", err) == 0)
        return 0;
    return FAIL_WRAP(err, "the package needs a Python with PyTorch; name one with --python or "
                          "REPRISE_PYTHON");
}

/* Reading the problem has just hashed the file, unless it is a Git LFS pointer. */
static int find_input(const struct input_file *file, const char *folder, json_t *paths,
                      struct error *err)
{
    AUTO_FREE char *found = input_file_find(folder, file->path);
    struct stat status;

    if (!found || file->place == INPUT_MISSING)
        return FAIL(err, "the input file %s is not under %s; put it there", file->path, folder);
    if (stat(found, &status) < 0 || status.st_size != file->bytes)
        return FAIL(err, "%s is only a Git LFS pointer; fetch the file with `git lfs pull`", found);

    AUTO_FREE char *path = file_absolute(found);
    if (json_object_set_new(paths, file->digest.text, json_string(path)) < 0)
        return FAIL(err, "the path %s is not UTF-8", path);
    return 0;
}

json_t *time_find_inputs(const struct problem *problem, const char *folder, struct error *err)
{
    json_auto_t *paths = json_object();

    EACH (file, problem->input_files)
        if (file->place != INPUT_PACKED && find_input(file, folder, paths, err) < 0)
            return NULL;
    return json_incref(paths);
}
