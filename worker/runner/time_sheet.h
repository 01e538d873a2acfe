/* Where a job's time on the device goes, and each record's share of it. It reads no clock. */
#pragma once

#include "common/package/package.h"
#include "common/rerun/order.h"
#include "common/rerun/phases.h"

struct time_sheet;

/* Each record is a list of the problem's cases. Nothing counts before the first turn. */
struct time_sheet *time_sheet_new(const struct problem *problem, const struct case_list *records,
                                  size_t record_count);
void time_sheet_destroy(struct time_sheet *sheet);

/* The time since the last turn was the whole job's. From now on it goes to this phase. */
void time_sheet_turn(struct time_sheet *sheet, enum time_phase phase, int64_t now_ns);

/* The time since the last turn was this case's, of which the trial has told some parts. What
 * follows is the next case's, or a process's end, which counts as starting. */
void time_sheet_end_case(struct time_sheet *sheet, size_t case_index, const struct phases *told,
                         int64_t now_ns);

/* Records share the job's time equally, and a case's among those that hold it. */
struct phases time_sheet_share(const struct time_sheet *sheet, size_t record);
