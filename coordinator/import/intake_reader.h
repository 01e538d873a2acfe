/* One source while it is read: checks its parsed documents, and hands their manifests over. */
#pragma once

#include "coordinator/import/intake.h"

struct intake_reader {
    struct intake *intake;
    const struct intake_observer *observer;
    const char *name;
    struct error *err;
    json_t *sources; /* The export's source ids, and their slugs. */
    char place[64];  /* Of the document that is being taken, such as "line 7". */
    size_t manifests;
    size_t left_out;
    bool stopped; /* By the taker, which is no fault of the source. */
};

struct triple {
    struct manifest run;
    struct manifest protocol;
    struct manifest environment;
};

/* Takes a document or a list of them. The place is a noun and a number; 0 is none. */
MUST_CHECK int intake_reader_take(struct intake_reader *reader, json_t *document, const char *noun,
                                  size_t number);

/* For the error that was just set: returns 0 if its part may be left out, and else -1. */
MUST_CHECK int intake_reader_leave(struct intake_reader *reader);

/* How many parts of a document would be left out. It hands over nothing. */
size_t intake_reader_count_invalid(json_t *document);

MUST_CHECK int intake_reader_check_triple(struct intake_reader *reader, json_t *document,
                                          const char *root, struct triple *triple);
MUST_CHECK int intake_reader_give_triple(struct intake_reader *reader, const struct triple *triple,
                                         const struct listing *listing);
