#include <inttypes.h>

#include "coordinator/cli/act.h"
#include "coordinator/store/stored_rerun.h"

static const struct field rerun_fields[] =
    TABLE_OF(RERUN_FIELD(run_digest), RERUN_FIELD(verdict, .names = verdict_names),
             RERUN_FIELD(lapsed_by), RERUN_FIELD(lapse_reason));

static const struct field record_fields[] = TABLE_OF(
    FIELD_AS("run_digest", record, digest), FIELD(record, name),
    FIELD_AS("evidence_level", record, level, .names = level_names), FIELD(record, disputed));

/* Reads the rerun as it was, and its record as it then is. */
static int void_rerun(struct act *act, struct stored_rerun *rerun, struct record *record,
                      struct error *err)
{
    const int64_t id = rerun->id;
    const int found = store_read(act->store, FIRST_ROW(&act->arena, rerun_fields, rerun), err,
                                 SQL_RERUN_TO_VOID, P_INTEGER(id));

    if (found < 0)
        return -1;
    if (found == 0)
        return FAIL(err, "there is no rerun %" PRId64 "; `reprise explain RECORD` lists a record's",
                    id);
    if (rerun->lapsed_by)
        return FAIL(err, "rerun %" PRId64 " was voided already, by %s: %s", id, rerun->lapsed_by,
                    rerun->lapse_reason ?: "");
    act_record(act, "void", arena_printf(&act->arena, "%" PRId64, id),
               verdict_names[rerun->verdict]);
    batch_add(act->batch, SQL_RERUN_VOID, P_INTEGER(id));
    batch_read(act->batch, FIRST_ROW(&act->arena, record_fields, record), SQL_RECORD_STANDING,
               P_TEXT(rerun->run_digest));
    return act_commit(act, err);
}

static int run(const struct arguments *arguments, struct error *err)
{
    AUTO(act_close) struct act act = {0};
    struct stored_rerun rerun = {0};
    struct record record = {0};

    if (!text_to_integer(arguments->operands.items[0], &rerun.id))
        return FAIL_AS(err, ERROR_USAGE, "a RERUN is a number, which `reprise explain` shows");
    if (!argument_text(arguments, "reason"))
        return FAIL_AS(err, ERROR_USAGE, "missing --reason TEXT: a void must say why");
    if (act_open(&act, arguments, err) < 0 || void_rerun(&act, &rerun, &record, err) < 0)
        return -1;
    if (act_print_json_take(&act, fields_to_json(record_fields, &record)))
        return EXIT_DONE;
    command_print("Voided rerun %" PRId64 " (%s). Record %s is now %s%s.\n", rerun.id,
                  verdict_names[rerun.verdict], record.name, level_names[record.level],
                  record.disputed ? ", and disputed" : "");
    if (verdict_weight(rerun.verdict) >= WEIGHT_REFUTING)
        command_print("The coordinator raises it if the other reruns now suffice.\n");
    return EXIT_DONE;
}

const struct command void_command = {
    .name = "void",
    ACT_ON("RERUN"),
    .summary = "Stop one rerun from counting, for a stated reason",
    .details = "RERUN is the number that `reprise explain` shows. The rerun stays on record, with\n"
               "--reason, which is required. A void cannot be undone.",
    .run = run,
};
