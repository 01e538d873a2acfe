#include "coordinator/cli/act.h"

#include <string.h>

const struct option act_reason_option[] = {{"reason", "TEXT", "why; it is kept with the act"}, {0}};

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
    json_decref(act->report);
}

const char *act_next_state(const struct act_rule *rules, const char *name, const char *state)
{
    for (; rules->act; rules++)
        if (text_equal(rules->act, name) && text_equal(rules->from, state))
            return rules->to;
    return NULL;
}

void act_record(struct act *act, const char *name, const char *subject, const char *detail)
{
    AUTO_FREE char *actor = cli_actor();

    act->recorded =
        batch_add(act->batch, SQL_ACT_ADD, P_TEXT(name), P_TEXT(subject), P_TEXT(detail),
                  P_TEXT(argument_text(act->arguments, "reason")), P_TEXT(actor));
}

int act_commit(struct act *act, const struct rows *more, struct error *err)
{
    batch_add(act->batch, SQL_NOTIFY);
    batch_add(act->batch, SQL_COMMIT);
    if (store_run(act->store, act->batch, err) < 0)
        return -1;

    json_auto_t *recorded = rows_to_json(act->recorded);
    json_auto_t *added = more ? rows_to_json(more) : NULL;
    act->report = json_incref(json_array_get(recorded, 0));
    json_object_update(act->report, json_array_get(added, 0));
    return 0;
}
