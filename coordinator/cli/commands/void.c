#include <inttypes.h>

#include "coordinator/cli/act.h"

static int void_rerun(struct act *act, int64_t id, struct error *err)
{
    json_auto_t *found = store_ask(act->store, err, SQL_RERUN_TO_VOID, P_INTEGER(id));
    const json_t *rerun = json_array_get(found, 0);
    char subject[24];

    if (!found)
        return -1;
    if (!rerun)
        return FAIL(err, "there is no rerun %" PRId64 "; `reprise explain RECORD` lists a record's",
                    id);
    if (json_doc_text(rerun, "actor"))
        return FAIL(err, "rerun %" PRId64 " was voided already, by %s: %s", id,
                    json_doc_text(rerun, "actor"), json_doc_text_or(rerun, "reason", ""));
    TEXT_FORMAT(subject, "%" PRId64, id);
    act_record(act, "void", subject, json_doc_text(rerun, "verdict"));
    batch_add(act->batch, SQL_RERUN_VOID, P_INTEGER(id));
    return act_commit(
        act, batch_add(act->batch, SQL_RECORD_STANDING, P_TEXT(json_doc_text(rerun, "run_digest"))),
        err);
}

static int run(const struct arguments *arguments, struct error *err)
{
    AUTO(act_close) struct act act = {0};
    int64_t id;

    if (!text_to_integer(arguments->operands.items[0], &id))
        return FAIL_AS(err, ERROR_USAGE, "a RERUN is a number, which `reprise explain` shows");
    if (!argument_text(arguments, "reason"))
        return FAIL_AS(err, ERROR_USAGE, "missing --reason TEXT: a void must say why");
    if (act_open(&act, arguments, err) < 0 || void_rerun(&act, id, err) < 0)
        return -1;
    if (cli_print_json(arguments, act.report))
        return EXIT_DONE;

    const char *verdict = json_doc_text(act.report, "detail");
    command_print("Voided rerun %" PRId64 " (%s). Record %s is now %s%s.\n", id, verdict,
                  json_doc_text(act.report, "name"), json_doc_text(act.report, "evidence_level"),
                  json_doc_flag(act.report, "disputed") ? ", and disputed" : "");
    if (verdict_weight((enum verdict)text_index(verdict_names, verdict)) >= WEIGHT_REFUTING)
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
