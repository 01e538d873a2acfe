#include <inttypes.h>

#include "coordinator/campaign/listed_trust.h"
#include "coordinator/cli/act.h"
#include "coordinator/store/stored_rerun.h"

static void print_doubt(const struct listed_doubt *doubt)
{
    AUTO(buffer_free) struct buffer reruns = {0};
    size_t index;
    json_t *id;

    json_array_foreach (doubt->reruns, index, id)
        buffer_printf(&reruns, "%s%" PRId64, index ? ", " : "", json_doc_integer(id, "", 0));
    command_say("", "Doubt %" PRId64 ", on the %s %s, since %.10s", doubt->id,
                doubt_kind_names[doubt->kind], doubt->title ?: doubt->subject, doubt->raised_at);
    command_say("  ", "%s", doubt->reason);
    command_say("  ", "shown by the reruns %s", buffer_text(&reruns));
    if (doubt->lifted)
        command_say("  ", "lifted by %s on %.10s: \"%s\"", doubt->lifted_by, doubt->lifted_at,
                    doubt->lift_reason ?: "");
    else if (doubt->kind == DOUBT_DEVICE)
        command_say("  ", "once it is repaired: `reprise doubts lift %" PRId64 " --repaired`",
                    doubt->id);
}

static int run_list(const struct arguments *arguments, struct error *err)
{
    AUTO_STORE struct store *store = cli_connect(arguments, err);
    AUTO(arena_clear) struct arena arena = {0};
    struct listed_doubts doubts = {0};

    if (!store ||
        store_read(store, ALL_ROWS(&arena, listed_doubt_fields, &doubts), err, SQL_DOUBTS_LIST,
                   P_INTEGER(0), P_FLAG(argument_flag(arguments, "all"))) < 0)
        return -1;
    if (argument_flag(arguments, "json"))
        return cli_print_take(fields_list_to_json(listed_doubt_fields, &doubts));
    EACH (doubt, doubts) {
        command_print(doubt > doubts.items ? "\n" : "%s", "");
        print_doubt(doubt);
    }
    if (doubts.count == 0)
        command_print("Nothing is in doubt.\n");
    return EXIT_DONE;
}

/* In the lift's own transaction, so that they never count in between. */
static int void_its_reruns(struct act *act, const struct listed_doubt *doubt, json_t *voided,
                           struct error *err)
{
    static const struct field fields[] = TABLE_OF(RERUN_FIELD(id));
    struct stored_reruns reruns = {0};

    if (doubt->kind != DOUBT_DEVICE)
        return FAIL(err, "doubt %" PRId64 " is on a %s, and --repaired is for a device", doubt->id,
                    doubt_kind_names[doubt->kind]);
    if (store_read(act->store, ALL_ROWS(&act->arena, fields, &reruns), err, SQL_RERUNS_TO_VOID,
                   P_JSON(voided), P_TEXT(doubt->subject), P_INTEGER(0)) < 0)
        return -1;
    EACH (rerun, reruns)
        json_array_append_new(voided, json_integer(rerun->id));
    if (reruns.count == 0)
        return 0;
    act_record(act, "void",
               arena_printf(&act->arena, "device %s", digest_short(doubt->subject).text), NULL);
    batch_add(act->batch, SQL_RERUNS_VOID, P_JSON(voided));
    return 0;
}

static int lift(struct act *act, struct listed_doubt *doubt, json_t *voided, struct error *err)
{
    const int64_t id = doubt->id;
    const int found =
        id > 0 ? store_read(act->store, FIRST_ROW(&act->arena, listed_doubt_fields, doubt), err,
                            SQL_DOUBTS_LIST, P_INTEGER(id), P_FLAG(true))
               : 0;

    if (found < 0)
        return -1;
    if (found == 0)
        return FAIL(err, "there is no doubt %" PRId64 "; `reprise doubts` lists them", id);
    if (doubt->lifted)
        return FAIL(err, "doubt %" PRId64 " was lifted already, by %s: %s", id, doubt->lifted_by,
                    doubt->lift_reason ?: "");
    if (act_watch_levels(act, err, SQL_DOUBT_RECORDS, P_INTEGER(id)) < 0 ||
        (argument_flag(act->arguments, "repaired") && void_its_reruns(act, doubt, voided, err) < 0))
        return -1;
    act_record(act, "lift", arena_printf(&act->arena, "%" PRId64, id),
               arena_printf(&act->arena, "%s %s", doubt_kind_names[doubt->kind], doubt->subject));
    batch_add(act->batch, SQL_DOUBT_LIFT, P_INTEGER(id));
    return act_commit(act, err);
}

static int run_lift(const struct arguments *arguments, struct error *err)
{
    AUTO(act_close) struct act act = {0};
    struct listed_doubt doubt = {0};
    json_auto_t *voided = json_array();

    if (!text_to_integer(arguments->operands.items[0], &doubt.id))
        return FAIL_AS(err, ERROR_USAGE, "an ID is a number, which `reprise doubts` shows");
    if (act_require_reason(arguments, "lifting a doubt", err) < 0 ||
        act_open(&act, arguments, err) < 0 || lift(&act, &doubt, voided, err) < 0)
        return -1;
    if (act_print_json_take(&act, json_pack("{sO}", "voided", voided)))
        return EXIT_DONE;
    command_say("", "Lifted doubt %" PRId64 ", on the %s %s. %s", doubt.id,
                doubt_kind_names[doubt.kind], doubt.title ?: doubt.subject,
                doubt.kind == DOUBT_PROBLEM ? "Its campaigns go on." : "It gets work again.");
    if (doubt.kind == DOUBT_DEVICE)
        command_say("", "Its earlier reruns %s.",
                    argument_flag(arguments, "repaired") ? "are void" : "count again");
    act_levels_print(&act.levels);
    return EXIT_DONE;
}

const struct command doubts_command = {
    .name = "doubts",
    .operands = "",
    .summary = "List the devices, workers and problems whose reruns are kept from counting",
    .details = "`reprise doubts lift` ends a doubt that was mistaken, or whose device is repaired.",
    .options = {OPTIONS({"all", NULL, "list lifted doubts too"}), cli_database_option,
                command_json_option},
    .run = run_list,
};

const struct command doubts_lift_command = {
    .name = "doubts lift",
    .operands = "ID",
    .operands_min = 1,
    .operands_max = 1,
    .summary = "End a doubt, for a stated reason",
    .details = "ID is the number that `reprise doubts` shows, and --reason is required. Without\n"
               "--repaired the doubt was mistaken, and the reruns under it count again.",
    .options = {OPTIONS({"repaired", NULL, "the device was at fault: void all its reruns so far"}),
                act_reason_option, cli_database_option, command_json_option},
    .run = run_lift,
};
