/* A disposable process that examines a GPU and reports in lines of JSON. A sick driver can hang it
 * beyond the reach of any signal, so nothing waits for it without a limit. */
#pragma once

#include "common/json/json_doc.h"
#include "worker/sandbox/child.h"

struct probe_process;

/* Its first report is due within timeout_ms. What it prints is kept only to explain a failure.
 * `cores` may be NULL. */
struct probe_process *probe_process_start(const char *const *argv, const struct slot_info *device,
                                          const cpu_set_t *cores, int64_t timeout_ms,
                                          struct error *err);
void probe_process_destroy(struct probe_process *probe); /* Accepts NULL. */

/* True once it has ended, or has been killed and given up on. */
bool probe_process_advance(struct probe_process *probe, struct loop *loop);

/* The list of its reports so far, each with a valid `health`. */
const json_t *probe_process_reports(const struct probe_process *probe);

/* Lifts the time limit, for a process that has no end of its own. */
void probe_process_let_run(struct probe_process *probe);

/* Sends SIGTERM, and starts the time limit again. */
void probe_process_ask_to_end(struct probe_process *probe);
void probe_process_kill(struct probe_process *probe);

/* Once it has ended: NULL if it ended well, else words such as "exited with status 1: ...". */
const char *probe_process_failure(const struct probe_process *probe);
bool probe_process_timed_out(const struct probe_process *probe);
