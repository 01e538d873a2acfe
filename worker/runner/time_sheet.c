#include "worker/runner/time_sheet.h"

#include <math.h>

struct record_time {
    struct case_list cases; /* Those that are timed for it. */
    struct phases own;
};

struct time_sheet {
    LIST(struct record_time) records;
    struct phases shared;
    enum time_phase phase;
    int64_t since_ns; /* 0 before the first turn. */
};

struct time_sheet *time_sheet_new(const struct problem *problem, const struct case_list *records,
                                  size_t record_count)
{
    struct time_sheet *sheet = xcalloc(1, sizeof(*sheet));

    for (size_t i = 0; i < record_count; i++) {
        struct record_time *record = LIST_ADD(&sheet->records);

        EACH (index, records[i])
            *LIST_ADD(&record->cases) = problem_first_twin(problem, *index);
    }
    return sheet;
}

void time_sheet_destroy(struct time_sheet *sheet)
{
    EACH (record, sheet->records)
        free(record->cases.items);
    free(sheet->records.items);
    free(sheet);
}

void time_sheet_turn(struct time_sheet *sheet, enum time_phase phase, int64_t now_ns)
{
    if (sheet->since_ns)
        sheet->shared.seconds[sheet->phase] += (double)(now_ns - sheet->since_ns) / 1e9;
    sheet->phase = phase;
    sheet->since_ns = now_ns;
}

/* The parts can overlap, and a package can falsify them, so the daemon's own clock bounds them. */
void time_sheet_end_case(struct time_sheet *sheet, size_t case_index, const struct phases *told,
                         int64_t now_ns)
{
    const double seconds = (double)(now_ns - sheet->since_ns) / 1e9;
    const double told_seconds = phases_total(told);
    struct phases spent = {0};
    double holders = 0;

    phases_add(&spent, told, told_seconds > seconds ? seconds / told_seconds : 1);
    spent.seconds[sheet->phase] += fmax(seconds - told_seconds, 0);
    EACH (record, sheet->records)
        holders += case_list_has(&record->cases, case_index);
    EACH (record, sheet->records)
        if (case_list_has(&record->cases, case_index))
            phases_add(&record->own, &spent, 1 / holders);
    sheet->phase = TIME_STARTING;
    sheet->since_ns = now_ns;
}

struct phases time_sheet_share(const struct time_sheet *sheet, size_t record)
{
    struct phases share = sheet->records.items[record].own;

    phases_add(&share, &sheet->shared, 1 / (double)sheet->records.count);
    return share;
}
