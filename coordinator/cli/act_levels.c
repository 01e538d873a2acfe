#include "coordinator/cli/act_levels.h"

#include "common/cli/command.h"
#include "coordinator/store/turn/history.h"

const struct field act_levels_fields[] =
    TABLE_OF(FIELD(act_levels, levels_raised), FIELD(act_levels, levels_lowered),
             FIELD(act_levels, disputes_ended));

/* From the record's first reruns, `most` of them. */
static struct noted_level derive(const struct rows *rows, size_t row, size_t most)
{
    struct history history = {0};

    history_read(rows, row, &history);
    if (history.reruns.count > most)
        history.reruns.count = most;

    const struct noted_level level = {level_derive(&history), history.reruns.count};
    free(history.reruns.items);
    return level;
}

int act_levels_note(struct act_levels *levels, struct store *store, json_t *records,
                    struct error *err)
{
    AUTO_BATCH(batch);
    const struct rows *rows = batch_add(batch, SQL_ACT_HISTORIES, P_JSON(records));

    levels->records = json_incref(records);
    if (store_run(store, batch, err) < 0)
        return -1;
    for (size_t row = 0; row < rows_count(rows); row++)
        *LIST_ADD(&levels->before) = derive(rows, row, SIZE_MAX);
    return 0;
}

int act_levels_count(struct act_levels *levels, struct store *store, struct error *err)
{
    AUTO_BATCH(batch);
    const struct rows *rows = batch_add(batch, SQL_ACT_HISTORIES, P_JSON(levels->records));

    if (store_run(store, batch, err) < 0)
        return -1;
    EACH (before, levels->before) {
        const struct standing after =
            derive(rows, (size_t)(before - levels->before.items), before->reruns).standing;

        levels->levels_raised += after.level > before->standing.level;
        levels->levels_lowered += after.level < before->standing.level;
        levels->disputes_ended += before->standing.disputed && !after.disputed;
    }
    return 0;
}

void act_levels_print(const struct act_levels *levels)
{
    command_print("This raises %s level%s and lowers %s", text_count(levels->levels_raised).text,
                  text_plural(levels->levels_raised), text_count(levels->levels_lowered).text);
    if (levels->disputes_ended > 0)
        command_print(", and ends %s dispute%s", text_count(levels->disputes_ended).text,
                      text_plural(levels->disputes_ended));
    command_print(levels->levels_raised > 0 ? ". A rise shows once a coordinator has stored it.\n"
                                            : ".\n");
}

void act_levels_free(struct act_levels *levels)
{
    json_decref(levels->records);
    free(levels->before.items);
}
