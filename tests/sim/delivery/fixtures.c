#include "tests/sim/delivery/fixtures.h"

#include <assert.h>

#include "tests/unit/support/sample.h"

struct fixtures fixtures;

static const char *const products[PRODUCTS] = {"NVIDIA B200", "NVIDIA H200"};

static void make_slots(int worker, int slot, int product)
{
    struct error err;

    for (int ahead = 0; ahead < 2; ahead++) {
        json_t *document = sample_slot(
            sample_text("index=%d; id='GPU-%d-%d'; environment.spec.hardware.product='%s'%s", slot,
                        worker, slot, products[product], ahead ? "; ahead=1" : ""));

        assert_done(slot_decode(document, &fixtures.slots[worker][slot][product][ahead], &err));
        /* A fleet replaces its members with shared ones, and the view is not decoded again. */
        sample_take(json_copy(document));
    }
}

void fixtures_make(void)
{
    fixtures.salt = (struct nonce){"0123456789abcdef0123456789abcdef"};
    fixtures.profile = sample_profile("sol-execbench-v1.1");
    for (int i = 0; i < PRODUCTS; i++)
        fixtures.needs[i] = sample_need(
            sample_text("product='%s'; devices=['%s']; libraries={}", products[i], products[i]));
    for (int worker = 0; worker < WORKERS_MAX; worker++) {
        fixtures.names[worker] = sample_text("w%d", worker + 1);
        for (int i = 0; i < WORKER_SLOTS_MAX * PRODUCTS; i++)
            make_slots(worker, i / PRODUCTS, i % PRODUCTS);
    }
    /* A trace shows these by their first digits. */
    for (int i = 0; i < RECORDS; i++)
        TEXT_FORMAT(fixtures.records[i].text, DIGEST_PREFIX "%d%063d", i, 0);
    for (int i = 0; i < PACKAGES; i++)
        TEXT_FORMAT(fixtures.packages[i].text, DIGEST_PREFIX "%d%063d", i, 1);
    for (int i = 0; i < PACKAGES * PRODUCTS; i++)
        fixtures.problem_keys[i / PRODUCTS][i % PRODUCTS] = problem_key(
            &fixtures.packages[i / PRODUCTS], &fixtures.profile.digest, products[i % PRODUCTS]);
}

void fixtures_free(void)
{
    sample_teardown(NULL);
}

const struct slot_info *fixtures_slot(int worker, int slot)
{
    const struct host_shape *shape = &world.workers[worker];

    return &fixtures.slots[worker][slot][shape->product][shape->ahead > 0];
}

static int find(const struct digest *digests, int count, const char *digest)
{
    const int index = digest[sizeof(DIGEST_PREFIX) - 1] - '0';

    assert(index >= 0 && index < count && text_equal(digests[index].text, digest));
    return index;
}

int fixtures_record(const char *digest)
{
    return find(fixtures.records, RECORDS, digest);
}

int fixtures_package(const char *digest)
{
    return find(fixtures.packages, PACKAGES, digest);
}

unsigned fixtures_records(const json_t *list)
{
    unsigned records = 0;

    for (size_t i = 0; i < json_array_size(list); i++)
        records |= 1U << fixtures_record(json_doc_text(json_array_get(list, i), "record"));
    return records;
}

/* The linker sends the product's calls of these two here. Checking one manifest again and again
 * would take most of the time, and a nonce must come from the seed. */
int wrapped_slot_decode(json_t *document, struct slot_info *slot,
                        struct error *err) __asm__("__wrap_slot_decode");
int real_slot_decode(json_t *document, struct slot_info *slot,
                     struct error *err) __asm__("__real_slot_decode");
struct nonce wrapped_nonce_make(void) __asm__("__wrap_nonce_make");

int wrapped_slot_decode(json_t *document, struct slot_info *slot, struct error *err)
{
    for (int worker = 0; worker < world.worker_count; worker++) {
        for (int index = 0; index < WORKER_SLOTS_MAX; index++) {
            *slot = *fixtures_slot(worker, index);
            if (slot->document == document)
                return 0;
        }
    }
    return real_slot_decode(document, slot, err);
}

struct nonce wrapped_nonce_make(void)
{
    struct nonce nonce = fixtures.salt;

    for (size_t i = 0; i < 8; i++)
        nonce.text[i] = HEX_DIGITS[draw(16)];
    return nonce;
}
