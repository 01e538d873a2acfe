/* An audit reads an export's facts and envelopes, and works out all that follows from them.
 * `export` writes that down, and `verify` compares it with what is written, so the two cannot
 * disagree on a rule. It needs no database. */
#pragma once

#include "common/base/shelf.h"
#include "coordinator/audit/facts.h"
#include "coordinator/audit/folder.h"
#include "coordinator/audit/keyring.h"
#include "coordinator/audit/original.h"
#include "coordinator/catalog/memo.h"
#include "coordinator/publish/publication.h"

/* One rerun while it is looked at. */
struct finding {
    const struct original *original;
    const struct listed_record *record;
    const struct listed_rerun *entry;
    struct folder_path path;
    const struct known_key *key;
    struct rerun rerun;
    const struct listed_vouch *vouch; /* The newest for its solution, or NULL. */
    const struct profile *profile;    /* The record's that it ran, else its newest, or NULL. */
    struct judgement judgement;       /* Of what was signed, whatever the operator says. */
    enum verdict verdict;             /* As it stands. */
    bool valid;
    bool wrong_profile;
    bool is_ground; /* It is there only because a proof or a doubt names it. */
    enum set_aside set_aside;
    bool loosened; /* Its problem is in the export, and binds only with a vouch. */
};

/* The texts of these two are fit to print. */
struct audit_problem {
    const char *file;
    const char *problem;
};

/* Something that rests on the operator's word. */
struct assumption {
    const char *kind;
    const char *record; /* NULL, with no rerun, for what holds of the whole export. */
    int64_t rerun;
    const char *text;
};

struct audited_record {
    struct original original; /* Without its manifests, its code and its key. */
    size_t reruns;
    struct standing standing;
    enum level without_voids; /* As signed: nothing is set aside or overruled. */
    enum level without_word;  /* Each assumption is held against the record. */
    size_t first_verdict;     /* The place of its first rerun's row. */

    /* What is published about it. */
    struct attestation attestation;
    const char *device_name; /* This and the next are of the attestation's first rerun. */
    bool vouched;
    bool was_judged; /* A rerun has confirmed, refuted or vetoed it, even if that has lapsed. */
    const char *listed_runs; /* The digests of its runs in the bundle, with commas between. */
};

/* Is shown each rerun that holds by itself. Its failure ends the audit. */
struct finding_observer {
    int (*take)(void *context, const struct finding *finding, struct error *err);
    void *context;
};

/* Empty when zeroed. */
struct audit {
    const char *folder;
    struct finding_observer observer; /* May be set before it runs. */
    struct arena arena;
    struct sources sources;
    struct keyring keyring;
    struct facts facts;
    struct shelf manifests;
    struct memo manifest_places; /* From 1, by digest. */
    struct memo seen;            /* What may come only once. */
    struct memo paths;           /* Whether each file was read. */
    struct memo parts;           /* Of packages. */
    struct memo numbers; /* Stand for solutions and for workers' names, as the rules want them. */
    int64_t last_number;
    struct memo named;                 /* The reruns that a proof or a doubt names. */
    struct audited_pairings *pairings; /* Or NULL. */
    struct memo devices;               /* Their entries in the facts, by hash. */

    LIST(struct audit_problem) problems; /* With any, the rest is incomplete. */
    LIST(struct assumption) assumptions;
    LIST(struct audited_record) records;
    /* These are only written out. */
    struct shelf verdicts; /* A row for each rerun; see tables.h. */
    json_t *orders;        /* A row for each pairing. */
    json_t *profiles;      /* By digest. */
    struct shelf runs;     /* The bundle's entries, as YAML. */
};

void audit_close(struct audit *audit);

void audit_add_problem(struct audit *audit, const char *file, const char *format, ...) PRINTF(3, 4);

/* The finding may be NULL, for what holds of the whole export. */
void audit_assume(struct audit *audit, const struct finding *finding, const char *kind,
                  const char *format, ...) PRINTF(4, 5);

/* Whether the file belongs in the export; the caller may set that. */
bool *audit_accounts_for(struct audit *audit, const char *path);

/* Reads a file of the export, and notes that it belongs there. */
MUST_CHECK int audit_read(struct audit *audit, const char *path, size_t bytes_max,
                          struct buffer *content, struct error *err);

/* False the first time that it is asked about a text. */
bool audit_seen_before(struct audit *audit, const char *format, ...) PRINTF(2, 3);
