#pragma once

#include "coordinator/schedule/vacancy.h"

/* Leases the job to the vacancy, and returns the attempt's deadline. */
int64_t grant_job(struct turn *turn, struct fleet *fleet, struct job *job,
                  const struct vacancy *vacancy);

/* After an attempt of the slot has ended: the time of the one held ahead starts to run. */
void grant_next(struct turn *turn, struct fleet_worker *worker, int slot);
