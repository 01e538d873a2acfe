/* Takes an audit through an export, record by record. */
#pragma once

#include "coordinator/audit/audit.h"

/* Audits the folder against the auditor's file of keys, or with NULL against the export's own.
 * Fails only when that file is unusable, or the observer fails. The caller closes the audit either
 * way. */
MUST_CHECK int audit_run(struct audit *audit, const char *folder, const char *keys_path,
                         struct error *err);
