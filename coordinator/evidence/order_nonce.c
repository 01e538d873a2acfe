#include "coordinator/evidence/order_nonce.h"

#include <endian.h>
#include <sodium.h>
#include <string.h>

enum {
    HALF_DIGITS = sizeof(((struct nonce *)NULL)->text) / 2
};

static void add_digest(crypto_generichash_state *state, const struct digest *digest)
{
    crypto_generichash_update(state, (const uint8_t *)digest->text, strlen(digest->text) + 1);
}

static int by_text(const void *a, const void *b)
{
    return strcmp((*(const struct digest *const *)a)->text,
                  (*(const struct digest *const *)b)->text);
}

void order_nonce_seal(struct order *order, const struct order_holder *holder,
                      const struct digest *secret)
{
    const struct digest *const parts[] = {secret,           holder->host,
                                          holder->device,   &order->problem,
                                          &order->solution, &order->profile.digest};
    const struct digest *records[JOB_RECORDS_MAX];
    const size_t count =
        order->records.count < JOB_RECORDS_MAX ? order->records.count : JOB_RECORDS_MAX;
    const uint64_t numbers[] = {htobe64((uint64_t)order->attempt), htobe64(order->records.count)};
    uint8_t seal[crypto_generichash_BYTES_MIN];
    crypto_generichash_state state;

    crypto_generichash_init(&state, NULL, 0, sizeof(seal));
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        add_digest(&state, parts[i]);
    crypto_generichash_update(&state, (const uint8_t *)numbers, sizeof(numbers));
    crypto_generichash_update(&state, holder->key->bytes, sizeof(holder->key->bytes));
    crypto_generichash_update(&state, (const uint8_t *)order->nonce.text, HALF_DIGITS);
    for (size_t i = 0; i < count; i++)
        records[i] = &order->records.items[i].record;
    qsort(records, count, sizeof(const struct digest *), by_text);
    for (size_t i = 0; i < count; i++)
        add_digest(&state, records[i]);
    crypto_generichash_final(&state, seal, sizeof(seal));
    sodium_bin2hex(order->nonce.text + HALF_DIGITS, HALF_DIGITS + 1, seal, HALF_DIGITS / 2);
}

bool order_nonce_holds(const struct result *result, int64_t attempt, const struct digest *secret)
{
    if (result->reruns.count == 0)
        return false;

    const struct rerun *first = &result->reruns.items[0].rerun;
    AUTO(order_free)
    struct order order = {attempt, .nonce = first->nonce, .problem = first->problem,
                          .solution = first->solution, .profile.digest = first->profile};

    EACH (entry, result->reruns)
        LIST_ADD(&order.records)->record = entry->rerun.record;
    order_nonce_seal(&order, &(struct order_holder){&result->signer, &first->host, &first->device},
                     secret);
    return first->attempt == attempt &&
           sodium_memcmp(order.nonce.text, first->nonce.text, sizeof(order.nonce.text)) == 0;
}
