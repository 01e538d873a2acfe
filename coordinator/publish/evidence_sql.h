/* An export's evidence.sql: a row for each record that has reruns, inside publish.sql. */
#pragma once

#include "coordinator/audit/audit.h"

/* Appends it as the export's format has it. */
void evidence_sql_write(const struct audit *audit, struct buffer *sql);
