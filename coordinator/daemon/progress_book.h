/* Progress that has been heard and is not stored yet. An attempt's steps become one row when they
 * have waited for a while, and when it ends. The more attempts have some, the longer they wait, so
 * a large fleet writes no more rows in a second than a middling one. */
#pragma once

#include "coordinator/schedule/turn.h"
#include "coordinator/store/batch.h"
#include "proto/message.h"

/* Empty when zeroed. */
struct progress_book {
    struct progress_page *pages;
    int64_t due_ms; /* Of the first, if there is one. */
};

void progress_book_free(struct progress_book *book);

/* Notes the step, and what it says about the lease. */
void progress_book_hear(struct progress_book *book, struct lease *lease,
                        const struct step_report *step, struct turn *turn);

int64_t progress_book_due_ms(const struct progress_book *book); /* Or INT64_MAX. */

/* Adds the rows that are due, and those of the attempts that the turn ends. */
void progress_book_write(struct progress_book *book, const struct turn *turn, struct batch *batch);
