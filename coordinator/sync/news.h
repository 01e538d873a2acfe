/* The disputes and reversals among a standing campaign's records that no sync has told of. */
#pragma once

#include "coordinator/store/store.h"

struct new_dispute {
    const char *run_digest, *name;
    int64_t claimed_rank;
    double claimed_ns;
    const char *verdict; /* Of the gravest rerun that counts. */
    double measured_ns;
};

struct new_reversal {
    const char *group, *operation, *hardware, *campaign;
};

struct news {
    LIST(struct new_dispute) disputes;
    LIST(struct new_reversal) reversals;
};

extern const struct field news_fields[];

/* The arena owns them. */
MUST_CHECK int news_read(struct store *store, const char *campaign, struct arena *arena,
                         struct news *news, struct error *err);

/* Once they are printed. One that ends and comes back is news again. */
MUST_CHECK int news_mark_told(struct store *store, const char *campaign, const struct news *news,
                              struct error *err);
