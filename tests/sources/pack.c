/* Reads a package as `reprise-worker time` does, and writes it packed, for the Python front.
 * Prints its format and its number of cases, or exits with 1 and says why it is refused. */
#include <stdio.h>

#include "common/base/file.h"
#include "common/package/package.h"

static int write_packed(const char *path, const struct buffer *packed, struct error *err)
{
    return file_write(path, packed->data, packed->size, err);
}

int main(int argc, char **argv)
{
    AUTO(package_folder_free) struct package_folder package = {0};
    struct error err;

    if (argc != 4) {
        fputs("usage: sources_pack FOLDER PROBLEM_OUT SOLUTION_OUT\n", stderr);
        return 2;
    }
    if (package_folder_read(argv[1], NULL, &package, &err) < 0 ||
        write_packed(argv[2], &package.problem->packed, &err) < 0 ||
        write_packed(argv[3], &package.solutions.items[0]->packed, &err) < 0) {
        printf("%s\n", err.text);
        return 1;
    }
    printf("%s %zu\n", problem_format_names[package.problem->format], package.problem->cases.count);
    return 0;
}
