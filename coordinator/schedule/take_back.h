/* The part of the step that takes back jobs which slots hold ahead. Their jobs are ready again in
 * the next turn. docs/reference/scheduling.md has the rules. */
#pragma once

#include "coordinator/schedule/vacancy.h"

/* Before jobs are dealt: those that must not run where they are. Their slots get no job in this
 * turn. */
void take_back_unwanted(struct turn *turn, struct vacancies *vacancies);

/* Those of the vacancy that give way to a job of this share. */
void take_back_displaced(struct turn *turn, const struct vacancy *vacancy,
                         const struct share *share);

/* After jobs are dealt: those that an idle slot can run, unless it is reserved, and those that
 * another slot would run in place of a lower priority. */
void take_back_for_others(struct turn *turn, struct vacancies *vacancies);
