#include "worker/installed/headers.h"

#include "common/base/file.h"
#include "worker/installed/search_path.h"

enum {
    VERSION_BYTES_MAX = 64 << 10
};

const char *const headers_variables[] = {"CPATH",        "CPLUS_INCLUDE_PATH", "CUTLASS_DIR",
                                         "CUTLASS_PATH", "MATHDX_HOME",        NULL};

/* SOL-ExecBench's, and then KernelBot's, whose submissions spell them out. The last holds the
 * compiler settings of its Helion contest. */
#define IMAGE_FOLDERS "/usr/local/cutlass:/opt/cutlass:/opt/mathdx:/opt/booster_pack"

void headers_find(struct strings *folders)
{
    AUTO(strings_free) struct strings named = {0};

    for (const char *const *variable = headers_variables; *variable; variable++)
        search_path_split(getenv(*variable), &named);
    search_path_split(IMAGE_FOLDERS, &named);
    EACH (folder, named)
        if (**folder == '/' && file_is_folder(*folder))
            strings_add(folders, *folder);
}

static void add_file(struct buffer *identity, const char *folder, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    AUTO(buffer_free) struct buffer text = {0};
    struct error ignored;

    if (file_read(path, VERSION_BYTES_MAX, &text, &ignored) == 0)
        buffer_puts(identity, buffer_text(&text));
}

struct digest headers_identify(void)
{
    AUTO(buffer_free) struct buffer identity = {0};
    AUTO(strings_free) struct strings folders = {0};

    for (const char *const *variable = headers_variables; *variable; variable++) {
        const char *value = getenv(*variable);

        buffer_printf(&identity, "%s=%s\n", *variable, value ? value : "");
    }
    headers_find(&folders);
    EACH (folder, folders) {
        AUTO_FREE char *real = file_absolute(*folder);

        buffer_printf(&identity, "%s\n", real);
        add_file(&identity, real, "cutlass/version.h");
        add_file(&identity, real, "include/cutlass/version.h");
    }
    return digest_of(identity.data, identity.size);
}
