/* A disposable process that examines a GPU and reports in lines of JSON. A sick driver can hang it
 * beyond the reach of any signal, so nothing waits for it without a limit. */
#pragma once

#include "common/json/json_doc.h"
#include "worker/sandbox/child.h"

struct inquiry;

/* Its first report is due within timeout_ms. What it prints is kept only to explain a failure.
 * `cores` may be NULL. */
struct inquiry *inquiry_start(const char *const *argv, const char *device_id,
                              const cpu_set_t *cores, int64_t timeout_ms, struct error *err);
void inquiry_destroy(struct inquiry *inquiry); /* Accepts NULL. */

/* True once it has ended, or has been killed and given up on. */
bool inquiry_advance(struct inquiry *inquiry, struct loop *loop);

/* The list of its reports so far, each with a valid `health`. */
const json_t *inquiry_reports(const struct inquiry *inquiry);

/* Lifts the time limit, for a process that has no end of its own. */
void inquiry_let_run(struct inquiry *inquiry);

/* Sends SIGTERM, and starts the time limit again. */
void inquiry_ask_to_end(struct inquiry *inquiry);
void inquiry_kill(struct inquiry *inquiry);

/* Once it has ended: NULL if it ended well, else words such as "exited with status 1: ...". */
const char *inquiry_failure(const struct inquiry *inquiry);
bool inquiry_timed_out(const struct inquiry *inquiry);
