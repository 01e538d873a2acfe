/* The rows of an export's two tables, which `verify --json` prints too. Each is a new value. */
#pragma once

#include "coordinator/audit/audit.h"

json_t *tables_verdict_row(const struct finding *finding);
json_t *tables_level_rows(const struct audit *audit);
