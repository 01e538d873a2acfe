/* Finds the manifests in a file, whose content tells its form: a run page as text or HTML, JSON,
 * JSON Lines or YAML, in any ordinary encoding, plain or compressed. Each document is a manifest, a
 * {run, protocol, environment} object, a submission bundle, a row of the catalog export, or the
 * API's dossier of a run. docs/reference/importing.md has the rules. This is the library `intake`.
 */
#pragma once

#include "common/manifest/manifest.h"

/* What only the export and the API know about a run. All of it is absent in other forms. */
struct listing {
    const char *id; /* KernelIndex's. */
    const char *source;
    const char *supersedes_id;
    bool superseded;
    bool retracted;
};

struct intake {
    /* Called with each valid manifest, borrowed for the call; a run comes after the protocol and
     * environment that stand with it. A later part of the file may still be refused. */
    int (*take)(void *context, const struct manifest *manifest, const struct listing *listing,
                struct error *err);
    void *context;
    size_t skipped_rows; /* Out: rows of the export's other tables. */
    size_t manifests;    /* Out: how many were taken. */
};

/* Reads the file, or standard input for "-". An error names the file, the line or the path in
 * the document, and the cause. A file without any manifest is an error. The code is ERROR_DATA
 * when the content is at fault. */
MUST_CHECK int intake_file(const char *path, struct intake *intake, struct error *err);

/* Either function may be NULL. */
struct intake_observer {
    /* With this, an invalid line, document or item of a bundle is left out and told of, and the
     * rest is taken. */
    void (*leave)(void *context, const struct error *why);

    /* In bytes of the file; total is 0 for a pipe. */
    void (*progress)(void *context, int64_t done, int64_t total);
    void *context;
};

/* A file, or a document that is at hand already. */
struct intake_source {
    const char *name;
    json_t *document;                       /* NULL to read the file of that name. */
    const struct intake_observer *observer; /* Or NULL. */
};

MUST_CHECK int intake_read(const struct intake_source *source, struct intake *intake,
                           struct error *err);
