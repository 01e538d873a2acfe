#include "tests/standin/nvml_settings.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/standin/standin.h"

static FILE *open_settings(void)
{
    static const char name[] = "standin.conf";
    Dl_info library;
    char path[4096];

    if (!dladdr(name, &library) || !strrchr(library.dli_fname, '/'))
        standin_trap("cannot find the library's own folder");

    const int length = (int)(strrchr(library.dli_fname, '/') - library.dli_fname);
    if (snprintf(path, sizeof(path), "%.*s/%s", length, library.dli_fname, name) >=
        (int)sizeof(path))
        standin_trap("the library's path is too long");
    return fopen(path, "re");
}

static long readings;

void nvml_count_reading(void)
{
    readings++;
}

static bool applies(const char *name, int gpu, const char *key)
{
    char *dot;

    if (strncmp(name, "later", strlen("later")) == 0 &&
        readings > strtol(name + strlen("later"), &dot, 10))
        name = dot + 1;
    if (strncmp(name, "trial.", strlen("trial.")) == 0 && standin_package_launches() > 0)
        name += strlen("trial.");
    if (strncmp(name, "gpu", strlen("gpu")) == 0 && name[3] == '0' + gpu && name[4] == '.')
        name += strlen("gpuN.");
    return strcmp(name, key) == 0;
}

size_t nvml_setting_lines(int gpu, const char *key, size_t wanted, int64_t *value)
{
    FILE *file = open_settings();
    char name[64];
    char text[200];
    size_t count = 0;

    if (!file)
        return 0;
    while (fscanf(file, " %63s = %199[^\n]", name, text) == 2)
        if (applies(name, gpu, key) && count++ <= wanted)
            *value = strtoll(text, NULL, 0);
    fclose(file);
    return count;
}

int64_t nvml_setting(int gpu, const char *key, int64_t fallback)
{
    nvml_setting_lines(gpu, key, SIZE_MAX, &fallback);
    return fallback;
}
