#include "coordinator/store/turn/trust_write.h"

static json_t *reruns_of(const struct inquiry_answer *answer)
{
    json_t *ids = json_array();

    EACH (id, answer->reruns)
        json_array_append_new(ids, json_integer(*id));
    return ids;
}

static void write_device(struct batch *batch, const struct decision *decision)
{
    const struct device_state *device = decision->device.state;
    const struct inquiry_answer *answer = decision->device.answer;
    json_auto_t *proof = decision->device.proof ? reruns_of(decision->device.proof) : NULL;

    batch_add_row(batch, SQL_DEVICES_SET, P_TEXT(device->hash.text), P_TEXT(device->name),
                  P_INTEGER(device->first_attempt), P_FLAG(device->measured),
                  P_TEXT(trust_names[device->trust]), proof ? P_JSON(proof) : P_TEXT(NULL),
                  P_INTEGER(answer ? answer->records : -1), P_NUMBER(answer ? answer->bias : 0));
}

static void write_proof_reviews(struct batch *batch, const struct decision *decision)
{
    if (decision->device.proven_now)
        batch_add_row(batch, SQL_DEVICES_REVIEW, P_TEXT(decision->device.state->hash.text));
}

static void write_doubt(struct batch *batch, const struct decision *decision)
{
    const struct doubt *doubt = &decision->doubt.doubt;
    json_auto_t *reruns = reruns_of(decision->doubt.answer);

    batch_add(batch, SQL_DOUBT_ADD, P_TEXT(doubt_kind_names[doubt->kind]),
              P_TEXT(doubt_cause_names[doubt->cause]), P_TEXT(doubt->key.text),
              P_INTEGER(doubt->worker), P_INTEGER(doubt->package),
              P_TEXT(decision->doubt.answer->reason), P_JSON(reruns));
}

static void write_comparison(struct batch *batch, const struct decision *decision)
{
    batch_add_row(batch, SQL_COMPARISONS_ADD, P_TEXT(decision->comparison.device.text),
                  P_INTEGER(decision->comparison.worker), P_INTEGER(decision->attempt),
                  P_TEXT(decision->record->digest.text));
}

static void write_inquiry(struct batch *batch, const struct decision *decision)
{
    const struct inquiry *inquiry = &decision->inquiry;

    batch_add_row(batch, SQL_INQUIRIES_ADD,
                  P_TEXT(inquiry->of_pairing ? "round" : doubt_kind_names[inquiry->kind]),
                  P_TEXT(inquiry->key.text), P_INTEGER(inquiry->worker),
                  P_INTEGER(inquiry->campaign), P_FLAG(inquiry->stranded));
}

static void write_check(struct batch *batch, const struct decision *decision)
{
    json_auto_t *route = lane_route_encode(&decision->check.route);

    batch_add(batch, SQL_JOB_CHECK_ADD, P_INTEGER(decision->check.campaign),
              P_INTEGER(decision->check.job), P_JSON(route), P_JSON(decision->check.records));
}

static void write_review(struct batch *batch, const struct decision *decision)
{
    batch_add_row(batch, SQL_REVIEWS_ADD, P_TEXT(decision->record->digest.text),
                  P_FLAG(decision->only_rose));
}

void trust_write(struct batch *batch, const struct turn *turn)
{
    static const struct {
        enum decision_kind kind;
        void (*write)(struct batch *batch, const struct decision *decision);
    } passes[] = {
        {DECISION_SET_DEVICE, write_device}, {DECISION_SET_DEVICE, write_proof_reviews},
        {DECISION_RAISE_DOUBT, write_doubt}, {DECISION_NOTE_COMPARISON, write_comparison},
        {DECISION_INQUIRE, write_inquiry},   {DECISION_CHECK_DEVICE, write_check},
        {DECISION_ASK_REVIEW, write_review},
    };

    for (size_t i = 0; i < COUNT_OF(passes); i++)
        EACH (decision, turn->decisions)
            if (decision->kind == passes[i].kind)
                passes[i].write(batch, decision);
}
