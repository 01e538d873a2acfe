/* What the readers of a problem's two layouts share. Only this folder includes it. */
#pragma once

#include "common/package/package.h"

#define TASK_FILE "task.yml"
#define SUBMISSION_FILE "submission.py"
#define SUBMISSION_DEFINITION "*"

/* What reading found out beyond the published files: a task's `name`; or a definition's `inputs`,
 * and its `format` where the workload's form does not tell it. */
#define INDEX_FILE "reprise-index.json"

/* Where a problem is read from. All is NULL for one that was packed. */
struct origin {
    const char *root;
    const char *definition_path;
    const char *workload_path;
};

/* These fill in a problem from its `files`, and load from the origin what those lack. */
MUST_CHECK int definition_decode(struct problem *problem, const struct origin *origin,
                                 struct error *err);
MUST_CHECK int task_decode(struct problem *problem, const char *folder, struct error *err);

/* A packed file as UTF-8 text, and as JSON. */
MUST_CHECK int reading_text(const struct files *files, const char *path, struct buffer *text,
                            struct error *err);
json_t *reading_document(const struct files *files, const char *path, struct error *err);

/* Packs the file at disk_path under another name. */
MUST_CHECK int reading_load(struct files *files, const char *name, const char *disk_path,
                            struct error *err);
MUST_CHECK int reading_add_document(struct files *files, const char *name, const json_t *document,
                                    struct error *err);
