/* Whether the reruns around a device, a worker or a problem give grounds for trust or for doubt.
 * The leader asks when they arrive, and `verify` asks again of the reruns that a finding names. No
 * answer depends on the order of the records or of their reruns. */
#pragma once

#include "coordinator/evidence/doubt.h"
#include "coordinator/evidence/level.h"

enum {
    INQUIRY_RECORDS_MAX = 24, /* That an inquiry looks at. */
    PROOF_RECORDS = 5,
    PROOF_PEERS = 3,
};

struct inquiry_record {
    double claimed_ns;
    bool pending; /* A campaign is still at work on it. */
    struct history history;
};

struct inquiry_records {
    struct inquiry_record *items;
    size_t count;
};

enum conclusion {
    CONCLUSION_NONE,
    CONCLUSION_AGREES,
    CONCLUSION_DOUBT,
    CONCLUSION_PEER_DOUBT, /* Of two devices, the other is the one that is off. */
};

struct inquiry_answer {
    enum conclusion conclusion;
    enum doubt_cause cause;
    char reason[256];
    LIST(int64_t) reruns; /* That show it. The caller frees them. */
    int records;          /* That were compared, or tried. */

    /* About a device. */
    double bias;        /* Its time over the others', less 1. */
    bool fits_claims;   /* On the records that were compared. */
    struct digest peer; /* The only other one, if the claims have decided. */

    /* About a problem. */
    int64_t package; /* The only one that fails, or 0. */
    int missed;      /* The records that miss alike, while that may still become a doubt. */
};

struct device_question {
    struct digest device;
    bool proven;
    int peers;      /* The other devices with which it could be compared. */
    bool exhausted; /* No further comparison can be had. */
};

struct inquiry_answer inquire_device(const struct inquiry_records *records,
                                     const struct device_question *question);
struct inquiry_answer inquire_worker(const struct inquiry_records *records, int64_t worker);

/* `ruled_out` has a bit for each cause whose doubt an operator has lifted. */
struct inquiry_answer inquire_problem(const struct inquiry_records *records,
                                      const struct digest *key, unsigned ruled_out);

void inquiry_answer_free(struct inquiry_answer *answer);

/* Whether two reruns of one record lie far enough apart to ask about their devices. */
bool inquiry_is_called_for(const struct evidence *a, const struct evidence *b);

/* For the inquiries themselves. Without items, the median is 0. */
struct numbers {
    double *items;
    size_t count;
};

double numbers_median(const struct numbers *numbers);
void numbers_free(struct numbers *numbers);
