#include "coordinator/store/turn/pairing_write.h"

#include "coordinator/store/stored_pairing.h"

static void write_order(struct batch *batch, int64_t pairing, const struct ranking *ranking)
{
    json_auto_t *encoded = ranking_encode(ranking);

    batch_add(batch, SQL_PAIRING_ORDER_SET, P_INTEGER(pairing), P_TEXT(ranking->device.text),
              P_TEXT(measured_order_names[ranking->order]), P_INTEGER(ranking->rounds),
              P_JSON(json_doc_at(encoded, "records")));
}

static void write_round(struct batch *batch, int64_t pairing, const struct next_round *next)
{
    json_auto_t *records = json_array();

    EACH (member, next->members)
        json_array_append_new(records, json_string((*member)->record.text));
    if (next->members.count == 0)
        batch_add(batch, SQL_PAIRING_END, P_INTEGER(pairing));
    else
        batch_add(batch, SQL_PAIRING_ROUND_ADD, P_INTEGER(pairing), P_INTEGER(next->number),
                  P_TEXT(next->opening ? NULL : next->device.text), P_JSON(records));
}

void pairing_write(struct batch *batch, const struct turn *turn)
{
    EACH (decision, turn->decisions) {
        if (decision->kind != DECISION_RANK_GROUP)
            continue;
        write_order(batch, decision->ranked.pairing->id, decision->ranked.ranking);
        if (decision->ranked.pairing->due)
            write_round(batch, decision->ranked.pairing->id, &decision->ranked.next);
    }
}
