#include "common/rerun/order.h"

#include "common/json/json_schema.h"
#include "common/rerun/slot.h"

const char *const binding_names[] = {"digest", "vouched", NULL};

/* clang-format off */
static const struct json_schema order_schema = {FIELDS(
    MUST("attempt", &schema_counting),
    MAY("job", &schema_natural),
    MUST("nonce", SCHEMA(SCHEMA_TEXT, 32, 32)),
    MUST("salt", SCHEMA(SCHEMA_TEXT, 32, 32)),
    MUST("slot", INTEGER_IN(0, SLOTS_MAX - 1)),
    MUST("deadline_ms", &schema_counting),
    MUST("problem", &schema_digest),
    MUST("solution", &schema_digest),
    MUST("profile", &schema_any),
    MAY("need", &need_schema),
    MUST("records", LIST_OF(OPEN_OBJECT(
        MUST("record", &schema_digest),
        MUST("binding", NAME_FROM(binding_names)),
        MUST("cases", LIST_OF(&schema_natural, 1, 0))), 1, 0))),
    .open = true};
/* clang-format on */

int order_decode(json_t *document, struct order *order, struct error *err)
{
    json_t *stated = json_doc_at(document, "need");
    struct profile profile;
    struct need need = {0};
    size_t index;
    json_t *entry;

    if (json_schema_check(document, &order_schema, "", err) < 0 ||
        profile_decode(json_object_get(document, "profile"), &profile, err) < 0 ||
        (stated && need_decode(stated, &need, err) < 0))
        return -1;
    json_incref(need.document);
    json_incref(profile.document);
    *order = (struct order){
        .attempt = json_doc_integer(document, "attempt", 0),
        .job = json_doc_integer(document, "job", 0),
        .slot = (int)json_doc_integer(document, "slot", 0),
        .deadline_ms = json_doc_integer(document, "deadline_ms", 0),
        .problem = json_doc_digest_at(document, "problem"),
        .solution = json_doc_digest_at(document, "solution"),
        .profile = profile,
        .need = need,
    };
    TEXT_COPY(order->nonce.text, json_doc_text(document, "nonce"));
    TEXT_COPY(order->salt.text, json_doc_text(document, "salt"));
    json_array_foreach (json_doc_at(document, "records"), index, entry) {
        struct order_record *record = LIST_ADD(&order->records);

        record->record = json_doc_digest_at(entry, "record");
        record->binding = (enum binding)text_index(binding_names, json_doc_text(entry, "binding"));
        case_list_decode(json_doc_at(entry, "cases"), &record->cases);
    }
    return 0;
}

static json_t *order_record_encode(const struct order_record *record)
{
    return json_pack("{ss ss so}", "record", record->record.text, "binding",
                     binding_names[record->binding], "cases", case_list_encode(&record->cases));
}

json_t *order_encode(const struct order *order)
{
    json_t *records = json_array();

    EACH (record, order->records)
        json_array_append_new(records, order_record_encode(record));
    return json_pack(
        "{sI sI ss ss si sI ss ss sO ss sO* so}", "attempt", (json_int_t)order->attempt, "job",
        (json_int_t)order->job, "nonce", order->nonce.text, "salt", order->salt.text, "slot",
        order->slot, "deadline_ms", (json_int_t)order->deadline_ms, "problem", order->problem.text,
        "solution", order->solution.text, "profile", order->profile.document, "profile_digest",
        order->profile.digest.text, "need", order->need.document, "records", records);
}

struct order_record order_record_copy(const struct order_record *record)
{
    struct order_record copy = *record;

    copy.cases.items = xmemdup(record->cases.items, record->cases.count * sizeof(size_t));
    return copy;
}

void order_add_record(struct order *order, const struct order_record *record)
{
    *LIST_ADD(&order->records) = order_record_copy(record);
}

void order_free(struct order *order)
{
    EACH (record, order->records)
        free(record->cases.items);
    free(order->records.items);
    json_decref(order->profile.document);
    json_decref(order->need.document);
    *order = (struct order){0};
}

struct digest order_salted(const struct nonce *salt, const char *id)
{
    AUTO(buffer_free) struct buffer text = {0};

    buffer_printf(&text, "%s:%s", salt->text, id);
    return digest_of(text.data, text.size);
}

void case_list_decode(const json_t *list, struct case_list *cases)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        *LIST_ADD(cases) = (size_t)json_doc_integer(json_array_get(list, i), "", 0);
}

json_t *case_list_encode(const struct case_list *cases)
{
    json_t *list = json_array();

    EACH (index, *cases)
        json_array_append_new(list, json_integer((json_int_t)*index));
    return list;
}

bool case_list_has(const struct case_list *cases, size_t index)
{
    EACH (listed, *cases)
        if (*listed == index)
            return true;
    return false;
}

void case_list_merge(struct case_list *cases, const struct case_list *more)
{
    EACH (index, *more)
        if (!case_list_has(cases, *index))
            *LIST_ADD(cases) = *index;
}
