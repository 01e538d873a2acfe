/* What an act does to levels: the leader's own rule, on each record's reruns before and after it.
 * So a rise is counted before a coordinator has stored it. */
#pragma once

#include "coordinator/evidence/level.h"
#include "coordinator/store/store.h"

struct noted_level {
    struct standing standing;
    size_t reruns;
};

/* Empty when zeroed. */
struct act_levels {
    json_t *records; /* NULL until some are noted. */
    LIST(struct noted_level) before;
    int64_t levels_raised, levels_lowered, disputes_ended;
};

extern const struct field act_levels_fields[];

/* Before the act. `records` is a list of the digests whose levels it may change, each once. */
MUST_CHECK int act_levels_note(struct act_levels *levels, struct store *store, json_t *records,
                               struct error *err);

/* After it. Reruns that have come meanwhile are left out. */
MUST_CHECK int act_levels_count(struct act_levels *levels, struct store *store, struct error *err);

void act_levels_print(const struct act_levels *levels);
void act_levels_free(struct act_levels *levels);
