#pragma once

#include "coordinator/schedule/vacancy.h"

/* Leases the job to the vacancy, and returns the attempt's deadline. */
int64_t grant_job(struct turn *turn, struct fleet *fleet, struct job *job,
                  const struct vacancy *vacancy);
