#include "coordinator/cli/act.h"

#include <string.h>

const struct option act_reason_option[] = {{"reason", "TEXT", "why; it is kept with the act"}, {0}};

static const struct field act_fields[] =
    TABLE_OF(FIELD(act, id), FIELD(act, act), FIELD(act, subject), FIELD(act, detail),
             FIELD(act, reason), FIELD(act, actor), FIELD(act, at));

int act_check_reason(const struct arguments *arguments, struct error *err)
{
    const char *reason = argument_text(arguments, "reason");

    if (!reason)
        return 0;
    if (strlen(reason) > ACT_REASON_BYTES_MAX)
        return FAIL_AS(err, ERROR_USAGE, "--reason is longer than the limit of %d bytes",
                       ACT_REASON_BYTES_MAX);

    AUTO_FREE char *clean = text_clean(reason, strlen(reason), "");
    if (!reason[strspn(reason, " ")] || !text_equal(clean, reason))
        return FAIL_AS(err, ERROR_USAGE, "--reason takes one line of text that says why");
    return 0;
}

int act_require_reason(const struct arguments *arguments, const char *what, struct error *err)
{
    if (argument_text(arguments, "reason"))
        return 0;
    return FAIL_AS(err, ERROR_USAGE, "missing --reason TEXT: %s must say why", what);
}

int act_open(struct act *act, const struct arguments *arguments, struct error *err)
{
    *act = (struct act){arguments, .batch = batch_new()};
    if (act_check_reason(arguments, err) < 0 || !(act->store = cli_connect(arguments, err)))
        return -1;
    return store_do(act->store, err, SQL_BEGIN);
}

void act_close(struct act *act)
{
    store_close(act->store);
    batch_destroy(act->batch);
    act_levels_free(&act->levels);
    arena_clear(&act->arena);
}

bool act_apply(const struct act_rule *rules, const char *name, unsigned *state)
{
    while (rules->act && !(text_equal(rules->act, name) && rules->from == *state))
        rules++;
    if (rules->act)
        *state = rules->to;
    return rules->act != NULL;
}

int act_watch_levels_params(struct act *act, enum query query, const struct param *params,
                            struct error *err)
{
    struct strings digests = {0};

    if (store_read_params(act->store, ALL_VALUES(&act->arena, "run_digest", &digests), query,
                          params, err) < 0)
        return -1;

    json_auto_t *records = json_doc_from_strings(&digests);
    return act_levels_note(&act->levels, act->store, records, err);
}

void act_record(struct act *act, const char *name, const char *subject, const char *detail)
{
    AUTO_FREE char *actor = cli_actor();

    batch_read(act->batch, FIRST_ROW(&act->arena, act_fields, act), SQL_ACT_ADD, P_TEXT(name),
               P_TEXT(subject), P_TEXT(detail), P_TEXT(argument_text(act->arguments, "reason")),
               P_TEXT(actor));
}

int act_commit(struct act *act, struct error *err)
{
    batch_add(act->batch, SQL_NOTIFY);
    batch_add(act->batch, SQL_COMMIT);
    if (store_run(act->store, act->batch, err) < 0)
        return -1;
    /* After the commit: counting may take long, and the act's rows are locked until then. */
    if (act->levels.records && act_levels_count(&act->levels, act->store, err) < 0)
        return FAIL_WRAP(err, "the act stands, but the levels that it changes cannot be counted");
    return 0;
}

bool act_print_json_take(const struct act *act, json_t *more)
{
    json_auto_t *report = fields_to_json(act_fields, act);

    json_object_update_new(report, more);
    if (act->levels.records)
        json_object_update_new(report, fields_to_json(act_levels_fields, &act->levels));
    return cli_print_json(act->arguments, report);
}
