#include "common/base/file.h"
#include "common/package/reading.h"

/* clang-format off */
static const struct json_schema solution_schema = {FIELDS(
    MUST("name", &schema_line),
    MUST("definition", &schema_line),
    MAY("author", &schema_text),
    MUST("spec", &schema_any),
    MUST("sources", &schema_any)),
    .open = true};
/* clang-format on */

static int decode_solution(struct solution *solution, struct files *files, const char *folder,
                           struct error *err)
{
    json_t *document = solution->document = reading_document(files, SOLUTION_FILE, err);

    if (!document || json_schema_check(document, &solution_schema, "", err) < 0)
        return -1;
    solution->name = json_doc_text(document, "name");
    return program_decode(json_doc_at(document, "spec"), json_object_get(document, "sources"),
                          "spec", files, folder, &solution->program, err);
}

static struct solution *solution_decode(struct files *files, const char *folder, const char *label,
                                        struct error *err)
{
    struct solution *solution = xcalloc(1, sizeof(*solution));

    if (decode_solution(solution, files, folder, err) < 0) {
        error_wrap(err, "%s", label);
        solution_destroy(solution);
        return NULL;
    }
    files_pack(files, &solution->packed);
    solution->digest = digest_of(solution->packed.data, solution->packed.size);
    return solution;
}

struct solution *solution_of_submission(const char *text, size_t size, struct error *err)
{
    AUTO(files_free) struct files files = {0};
    json_auto_t *document = json_pack(
        "{ss ss s{s[s] ss sb} s[{ss}]}", "name", "submission", "definition", SUBMISSION_DEFINITION,
        "spec", "languages", "python", "entry_point", SUBMISSION_FILE "::custom_kernel",
        "destination_passing_style", false, "sources", "path", SUBMISSION_FILE);

    if (reading_add_document(&files, SOLUTION_FILE, document, err) < 0 ||
        files_add(&files, SUBMISSION_FILE, text, size, err) < 0)
        return NULL;
    return solution_decode(&files, NULL, SUBMISSION_FILE, err);
}

struct solution *solution_read(const char *path, struct error *err)
{
    AUTO(files_free) struct files files = {0};
    AUTO_FREE char *folder = file_folder_of(path);

    if (reading_load(&files, SOLUTION_FILE, path, err) < 0)
        return NULL;
    if (text_ends_with(path, ".py"))
        return solution_of_submission(files.entries.items[0].data, files.bytes, err);
    return solution_decode(&files, folder, path, err);
}

struct solution *solution_unpack(const void *packed, size_t size, struct error *err)
{
    AUTO(files_free) struct files files = {0};

    if (files_unpack(packed, size, &files, err) < 0)
        return NULL;
    return solution_decode(&files, NULL, SOLUTION_FILE, err);
}

void solution_destroy(struct solution *solution)
{
    if (!solution)
        return;
    program_free(&solution->program);
    json_decref(solution->document);
    buffer_free(&solution->packed);
    free(solution);
}
