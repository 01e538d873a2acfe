#include <inttypes.h>

#include "coordinator/catalog/naming.h"
#include "coordinator/cli/act.h"
#include "coordinator/store/stored_rerun.h"

enum {
    SUBJECT_RERUNS_MAX = 20
};

static const struct field rerun_fields[] =
    TABLE_OF(RERUN_FIELD(id), RERUN_FIELD(run_digest), RERUN_FIELD(verdict, .names = verdict_names),
             RERUN_FIELD(lapsed_by), RERUN_FIELD(lapse_reason));

static const struct field record_fields[] = TABLE_OF(
    FIELD_AS("run_digest", record, digest), FIELD(record, name),
    FIELD_AS("evidence_level", record, level, .names = level_names), FIELD(record, disputed));

/* One of the three says which reruns. */
struct voiding {
    json_t *named;
    struct digest device;
    struct named_package package;

    struct stored_reruns reruns; /* As they were. */
    struct record record;        /* The first one's, as it then is. */
};

static int read_named(const struct arguments *arguments, json_t *named, struct error *err)
{
    const int ways = (arguments->operands.count > 0) + argument_flag(arguments, "device") +
                     argument_flag(arguments, "package");
    int64_t id;

    if (ways != 1)
        return FAIL_AS(err, ERROR_USAGE,
                       "name the reruns in one way: RERUN..., --device or --package");
    EACH (operand, arguments->operands) {
        if (!text_to_integer(*operand, &id))
            return FAIL_AS(err, ERROR_USAGE, "a RERUN is a number, which `reprise explain` shows");
        json_array_append_new(named, json_integer(id));
    }
    return 0;
}

static int check_named(const struct stored_reruns *reruns, int64_t id, struct error *err)
{
    EACH (rerun, *reruns) {
        if (rerun->id == id && rerun->lapsed_by)
            return FAIL(err, "rerun %" PRId64 " was voided already, by %s: %s", id,
                        rerun->lapsed_by, rerun->lapse_reason ?: "");
        if (rerun->id == id)
            return 0;
    }
    return FAIL(err, "there is no rerun %" PRId64 "; `reprise explain RECORD` lists a record's",
                id);
}

static int find_reruns(struct act *act, struct voiding *voiding, struct error *err)
{
    const char *device = argument_text(act->arguments, "device");
    const char *package = argument_text(act->arguments, "package");

    if ((device && naming_find_device(act->store, device, &voiding->device, err) < 0) ||
        (package &&
         naming_find_package(act->store, &act->arena, package, &voiding->package, err) < 0) ||
        store_read(act->store, ALL_ROWS(&act->arena, rerun_fields, &voiding->reruns), err,
                   SQL_RERUNS_TO_VOID, P_JSON(voiding->named), P_TEXT(voiding->device.text),
                   P_INTEGER(voiding->package.id)) < 0)
        return -1;
    for (size_t i = 0; i < json_array_size(voiding->named); i++)
        if (check_named(&voiding->reruns, json_integer_value(json_array_get(voiding->named, i)),
                        err) < 0)
            return -1;
    if (voiding->reruns.count == 0)
        return FAIL(err, "the %s has no rerun that has not lapsed", device ? "device" : "package");
    return 0;
}

static char *describe_subject(const struct voiding *voiding)
{
    struct buffer ids = {0};

    if (*voiding->device.text)
        return xasprintf("device %s", digest_short(voiding->device.text).text);
    if (voiding->package.id)
        return xasprintf("package %" PRId64, voiding->package.id);
    if (voiding->reruns.count > SUBJECT_RERUNS_MAX)
        return xasprintf("%zu reruns", voiding->reruns.count);
    EACH (rerun, voiding->reruns)
        buffer_printf(&ids, "%s%" PRId64, ids.size > 0 ? ", " : "", rerun->id);
    return buffer_release(&ids);
}

static int void_reruns(struct act *act, struct voiding *voiding, json_t *ids, struct error *err)
{
    const struct stored_rerun *first = voiding->reruns.items;

    EACH (rerun, voiding->reruns)
        json_array_append_new(ids, json_integer(rerun->id));
    if (act_watch_levels(act, err, SQL_RERUNS_RECORDS, P_JSON(ids)) < 0)
        return -1;
    act_record(act, "void", arena_take(&act->arena, describe_subject(voiding)),
               voiding->reruns.count == 1 ? verdict_names[first->verdict] : NULL);
    batch_add(act->batch, SQL_RERUNS_VOID, P_JSON(ids));
    batch_read(act->batch, FIRST_ROW(&act->arena, record_fields, &voiding->record),
               SQL_RECORD_STANDING, P_TEXT(first->run_digest));
    return act_commit(act, err);
}

static void print_voiding(const struct act *act, const struct voiding *voiding)
{
    const struct stored_rerun *first = voiding->reruns.items;
    const struct record *record = &voiding->record;
    const int64_t records = (int64_t)act->levels.before.count;

    if (voiding->reruns.count == 1)
        command_print("Voided rerun %" PRId64 " (%s).", first->id, verdict_names[first->verdict]);
    else
        command_print("Voided %s reruns of %s record%s.",
                      text_count((int64_t)voiding->reruns.count).text, text_count(records).text,
                      text_plural(records));
    if (records == 1)
        command_print(" Record %s is now %s%s.", record->name, level_names[record->level],
                      record->disputed ? ", and disputed" : "");
    command_print("\n");
    act_levels_print(&act->levels);
}

static int run(const struct arguments *arguments, struct error *err)
{
    AUTO(act_close) struct act act = {0};
    json_auto_t *named = json_array();
    json_auto_t *ids = json_array();
    struct voiding voiding = {named};

    if (read_named(arguments, named, err) < 0 || act_require_reason(arguments, "a void", err) < 0 ||
        act_open(&act, arguments, err) < 0 || find_reruns(&act, &voiding, err) < 0 ||
        void_reruns(&act, &voiding, ids, err) < 0)
        return -1;

    json_t *more = act.levels.before.count == 1 ? fields_to_json(record_fields, &voiding.record)
                                                : json_object();
    json_object_set(more, "reruns", ids);
    if (!act_print_json_take(&act, more))
        print_voiding(&act, &voiding);
    return EXIT_DONE;
}

const struct command void_command = {
    .name = "void",
    .operands = "[RERUN...]",
    .operands_max = -1,
    .summary = "Stop reruns from counting, for a stated reason",
    .details =
        "A RERUN is the number that `reprise explain` shows. The reruns stay on record, with\n"
        "--reason, which is required. A void cannot be undone. Later reruns of the device or\n"
        "the package count; `workers drain` and `package remove` prevent them.",
    .options = {OPTIONS({"device", "D", "all of a device's: WORKER/SLOT, its UUID, or its hash"},
                        {"package", "P", "all of a package's: its number, name or digest"}),
                act_reason_option, cli_database_option, command_json_option},
    .run = run,
};
