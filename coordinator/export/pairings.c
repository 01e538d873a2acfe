#include "coordinator/export/pairings.h"

#include "coordinator/audit/folder.h"
#include "coordinator/store/stored_pairing.h"

static json_t *member_entry(const struct pairing_member *member)
{
    json_t *reruns = json_array();

    EACH (rerun, member->reruns)
        json_array_append_new(reruns,
                              json_pack("{sI si}", "id",
                                        (json_int_t)member->history.reruns.items[rerun->place].id,
                                        "round", rerun->round));
    return json_pack("{ss so}", "record", member->record.text, "reruns", reruns);
}

int export_pairings(struct store *store, const json_t *records, const struct privacy *privacy,
                    const char *folder, struct error *err)
{
    AUTO(arena_clear) struct arena arena = {0};
    json_auto_t *list = json_array();
    AUTO_BATCH(batch);
    const struct rows *rows = batch_add(batch, SQL_PAIRINGS_OF_RECORDS, P_JSON(records));

    if (store_run(store, batch, err) < 0)
        return -1;

    const struct pairings pairings = pairings_read(rows, &arena);
    EACH (pairing, pairings) {
        json_t *members = json_array();

        EACH (member, pairing->members)
            json_array_append_new(members, member_entry(member));
        json_array_append_new(list,
                              json_pack("{ss so ss* so}", "group", pairing->group.text, "campaign",
                                        privacy_text(privacy, pairing->campaign), "device",
                                        *pairing->device.text ? pairing->device.text : NULL,
                                        "members", members));
    }
    return pairings.count > 0 ? folder_write_json(folder, FOLDER_PAIRINGS, list, err) : 0;
}
