/* An audit reads an export's facts and envelopes, and works out all that follows from them.
 * `export` writes that down, and `verify` compares it with what is written, so the two cannot
 * disagree on a rule. It needs no database. */
#pragma once

#include "common/base/arena.h"
#include "coordinator/audit/folder.h"
#include "coordinator/audit/keyring.h"
#include "coordinator/audit/original.h"
#include "coordinator/evidence/level.h"

/* One rerun while it is looked at. */
struct finding {
    const struct original *original;
    const json_t *vouches;
    const json_t *entry; /* In the facts. */
    struct folder_path path;
    const struct known_key *key;
    struct rerun rerun;
    const struct profile *profile; /* The record's that it ran, else its newest, or NULL. */
    struct judgement judgement;    /* Of what was signed, whatever the operator says. */
    enum verdict verdict;          /* As it stands. */
    bool valid;
    bool wrong_profile;
    bool loosened; /* Its problem is in the export, and binds only with a vouch. */
};

/* Empty when zeroed. */
struct audit {
    const char *folder;
    struct arena arena;
    struct protocols protocols;
    struct keyring keyring;
    json_t *facts;
    int64_t edition;   /* Of the table of profiles, as the export has it. */
    json_t *manifests; /* By digest. */
    json_t *seen;      /* What may come only once. */
    json_t *paths;     /* Of the files that were read, as a set. */
    json_t *parts;     /* Of packages, by digest: places in the list below. */
    LIST(void *) unpacked;

    json_t *problems;    /* {file, problem}. With any, the rest is incomplete. */
    json_t *levels;      /* A row for each record, */
    json_t *verdicts;    /* and for each rerun. */
    json_t *profiles;    /* By digest. */
    json_t *assumptions; /* {kind, record?, rerun?, text}: what rests on the operator's word. */
    struct strings runs; /* The bundle's entries, as YAML. */
};

/* Audits the folder against the auditor's file of keys, or with NULL against the export's own.
 * Fails only when that file is unusable. The caller closes the audit either way. */
MUST_CHECK int audit_run(struct audit *audit, const char *folder, const char *keys_path,
                         struct error *err);
void audit_close(struct audit *audit);

void audit_add_problem(struct audit *audit, const char *file, const char *format, ...) PRINTF(3, 4);

/* The finding may be NULL, for what holds of the whole export. */
void audit_assume(struct audit *audit, const struct finding *finding, const char *kind,
                  const char *format, ...) PRINTF(4, 5);

/* Reads a file of the export, and notes that it belongs there. */
MUST_CHECK int audit_read(struct audit *audit, const char *path, size_t bytes_max,
                          struct buffer *content, struct error *err);

/* False the first time that it is asked about a text. */
bool audit_seen_before(struct audit *audit, const char *format, ...) PRINTF(2, 3);
