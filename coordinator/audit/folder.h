/* An export on disk: the names of its files, which docs/reference/audit.md describes. */
#pragma once

#include <stdio.h>

#include "common/json/json_doc.h"

#define FOLDER_FORMAT "reprise-export"

/* What the operator hands over. Every other file follows from these. */
#define FOLDER_FACTS "export.json"
#define FOLDER_KEYS "keys.json"
#define FOLDER_ORIGINALS "originals.jsonl"
#define FOLDER_PAIRINGS "pairings.json"
#define FOLDER_ENVELOPES "envelopes"
#define FOLDER_PACKAGES "packages"

#define FOLDER_RECORDS "records" /* What each attestation links to. */

enum {
    /* Raise it when the same facts give other bytes. */
    FOLDER_VERSION = 2,
    FOLDER_FILE_BYTES_MAX = 1 << 30,
    /* Half of what `reprise import` reads as one document. */
    FOLDER_BUNDLE_KIB_MAX = 32 << 10,
};

/* A path inside an export. */
struct folder_path {
    char text[96];
};

struct folder_path folder_envelope_path(const char *digest);
struct folder_path folder_package_path(const char *digest);
struct folder_path folder_record_path(const char *digest);

/* Reads plain files only: a stranger's link or pipe could lead anywhere, or never end. */
MUST_CHECK int folder_read(const char *folder, const char *path, size_t bytes_max,
                           struct buffer *content, struct error *err);
FILE *folder_open(const char *folder, const char *path,
                  struct error *err); /* The same, to stream. */
MUST_CHECK int folder_write(const char *folder, const char *path, const struct buffer *content,
                            struct error *err);
MUST_CHECK int folder_write_json(const char *folder, const char *path, const json_t *document,
                                 struct error *err);

json_t *folder_read_json(const char *folder, const char *path, struct error *err);

/* A new folder that takes its name only once it is whole. Empty when zeroed. */
struct draft_folder {
    char *path;
    char *goal;
};

/* Both refuse a goal that exists, unless it is an empty folder. */
MUST_CHECK int folder_draft(struct draft_folder *draft, const char *goal, struct error *err);
MUST_CHECK int folder_publish(struct draft_folder *draft, struct error *err);
void folder_discard(struct draft_folder *draft); /* Removes it, unless it was published. */
