/* Works out the order of each paired group anew, from the signed reruns that pairings.json puts
 * into its rounds. */
#pragma once

#include "coordinator/audit/audit.h"

/* It comes before the records. An export without the file has no pairings. */
void pairings_begin(struct audit *audit);

/* These two come for each record, and then for each of its reruns that holds. */
void pairings_note_record(struct audit *audit, const struct listed_record *record,
                          const struct original *original);
void pairings_note_rerun(struct audit *audit, const struct finding *finding,
                         const struct evidence *stated);

/* Fills audit->orders. */
void pairings_finish(struct audit *audit);

const json_t *pairings_listed(const struct audit *audit); /* The checked file, or NULL. */
