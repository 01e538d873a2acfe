#include "coordinator/environments/recipe_files.h"

#include <string.h>

#include "common/base/file.h"
#include "coordinator/audit/folder.h"
#include "embedded/installer.h"

/* The headers that KernelBot's latest image has. */
#define CUTLASS_RELEASE "v4.5.2"
#define CUDA_IMAGE "docker.io/nvidia/cuda:%s.0-devel-ubuntu24.04"

const char *recipe_base_image(struct recipe *recipe)
{
    if (!recipe->gpu)
        return "docker.io/library/ubuntu:24.04";
    return arena_printf(&recipe->arena, CUDA_IMAGE, recipe->toolkits.items[0]);
}

static const struct embedded *embedded(const char *name)
{
    const struct embedded *file = embedded_installer;

    while (!text_ends_with(file->name, name))
        file++;
    return file;
}

static int write_environment(const struct recipe_environment *environment, const char *folder,
                             struct error *err)
{
    AUTO_FREE char *own = xasprintf("%s/%s", folder, environment->name);
    AUTO(buffer_free) struct buffer requirements = {0};
    AUTO(buffer_free) struct buffer overrides = {0};
    AUTO(buffer_free) struct buffer records = {0};

    /* PyTorch requires one release of Triton, which a record or a pin need not have had. */
    EACH (requirement, environment->requirements)
        if (text_starts_with(*requirement, "triton="))
            buffer_printf(&overrides, "%s\n", *requirement);
    buffer_printf(&requirements, "# uv pip install%s%s -r requirements.txt%s\n",
                  environment->backend ? " --torch-backend " : "", environment->backend ?: "",
                  overrides.size > 0 ? " --overrides overrides.txt" : "");
    EACH (requirement, environment->requirements)
        buffer_printf(&requirements, "%s\n", *requirement);
    if (environment->unlisted.count > 0)
        buffer_puts(
            &requirements,
            "\n# Packages also ask for these. An install runs a stranger's code outside the\n"
            "# sandbox, so look at each before you remove its #.\n");
    EACH (requirement, environment->unlisted)
        buffer_printf(&requirements, "# %s\n", *requirement);
    EACH (plan, environment->plans)
        buffer_printf(&records, "%s %s\n", (*plan)->record->digest, (*plan)->record->name);
    if (folder_write(own, "requirements.txt", &requirements, err) < 0 ||
        (overrides.size > 0 && folder_write(own, "overrides.txt", &overrides, err) < 0))
        return -1;
    return folder_write(own, "records.txt", &records, err);
}

static void make_containerfile(struct recipe *recipe, struct buffer *text)
{
    const char *template = embedded("Containerfile")->data;
    const char *rest = strstr(template, "COPY ");

    buffer_printf(text, "ARG BASE=%s\nARG CUTLASS=%s\n%.*s", recipe_base_image(recipe),
                  recipe->gpu ? CUTLASS_RELEASE : "", (int)(rest - template), template);
    for (size_t i = 1; i < recipe->toolkits.count; i++) {
        const char *toolkit = recipe->toolkits.items[i];

        buffer_printf(text, "COPY --from=" CUDA_IMAGE " /usr/local/cuda-%s /usr/local/cuda-%s\n",
                      toolkit, toolkit, toolkit);
    }
    buffer_puts(text, rest);
}

int recipe_write(struct recipe *recipe, const char *folder, struct error *err)
{
    AUTO_FREE char *install = xasprintf("%s/install", folder);
    AUTO(buffer_free) struct buffer list = {0};
    AUTO(buffer_free) struct buffer containerfile = {0};

    EACH (environment, recipe->environments) {
        buffer_printf(&list, "%s%s%s\n", environment->name, environment->backend ? " " : "",
                      environment->backend ?: "");
        if (write_environment(environment, folder, err) < 0)
            return -1;
    }
    make_containerfile(recipe, &containerfile);
    if (folder_write(folder, "environments.txt", &list, err) < 0 ||
        folder_write(folder, "Containerfile", &containerfile, err) < 0)
        return -1;
    return file_replace(install, embedded("install")->data, embedded("install")->size, 0755, err);
}
