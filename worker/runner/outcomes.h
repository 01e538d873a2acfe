/* Turns what trials say into each record's outcome, and decides whether another trial is needed.
 * It does no I/O and reads no clock.
 *
 * A record is live until it fails, or its trials suffice or number TRIALS_MAX. A failed case fails
 * the records that hold it and no others, and a record keeps a trial only if all its cases passed
 * in it. Every trial either fails a record or counts for all live ones, so trials come to an end.
 */
#pragma once

#include "common/package/package.h"
#include "worker/trial/trial_event.h"

struct outcomes;

/* Each record is a list of the problem's cases, which is copied. The problem and the profile must
 * outlive the outcomes. */
struct outcomes *outcomes_new(const struct problem *problem, const struct profile *profile,
                              const struct case_list *records, size_t record_count);
void outcomes_destroy(struct outcomes *outcomes); /* Accepts NULL. */

/* Begins a trial and returns its cases, of identical ones only the first. NULL when no more
 * trials are needed, or the machine is at fault. */
const struct case_list *outcomes_begin_trial(struct outcomes *outcomes);

bool outcomes_have_passed_once(const struct outcomes *outcomes); /* Of all live records. */

/* After the last trial: begins the independent check, which is heard and ended as a trial is, and
 * returns its cases. NULL when no record has passed, or it has been made. */
const struct case_list *outcomes_begin_check(struct outcomes *outcomes);

/* Takes a line that the trial wrote. Returns the event, valid until the next call, or NULL if the
 * line was malformed or out of turn, or came after the trial's last word. */
const struct trial_event *outcomes_hear(struct outcomes *outcomes, const char *line, size_t size);

/* Whether the trial said something wrong, and must be killed. */
bool outcomes_gave_up(const struct outcomes *outcomes);

/* The trial's process is gone. `how` completes "the trial ...", as in "was killed: Aborted". */
void outcomes_end_trial(struct outcomes *outcomes, bool timed_out, const char *how,
                        const char *log_tail);

/* Fails every record that has not failed yet. */
void outcomes_fail_all(struct outcomes *outcomes, enum run_status status, const char *detail);

/* The build or the last trial had this refusal, unless it is NULL. It bears on every record that
 * had not failed before that began. */
void outcomes_note_refusal(struct outcomes *outcomes, const char *refusal);

/* Why the machine is at fault, or NULL. After a fault the outcomes mean nothing. */
const char *outcomes_fault(const struct outcomes *outcomes);

const struct outcome *outcomes_outcome(const struct outcomes *outcomes, size_t record);

/* Whether it failed in a way that a signal, a missing tool or a refused call could explain. */
bool outcomes_broke_off(const struct outcomes *outcomes, size_t record);

/* The readings of the record's cases, and a hardware fault seen in any case. */
const struct health *outcomes_health(const struct outcomes *outcomes, size_t record);
