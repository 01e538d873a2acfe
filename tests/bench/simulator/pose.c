#include "tests/bench/simulator/pose.h"

#include <assert.h>
#include <inttypes.h>
#include <openssl/evp.h>
#include <sodium.h>
#include <string.h>
#include <zmq.h>

#include "common/base/clock.h"
#include "common/rerun/order.h"

#define PRODUCT "NVIDIA B200"
#define PAYLOAD_TYPE "application/vnd.in-toto+json"
#define SECONDS                                                                                    \
    "\"seconds\":{\"starting\":2.113047,\"compiling\":0.347912,\"inputs\":0.521386,"               \
    "\"references\":1.209554,\"flushing\":0.183271,\"samples\":0.096408,\"calibration\":0.412733," \
    "\"other\":0.274165}"

enum {
    SM_MHZ = 1500,
    MEMORY_MHZ = 3996
};

struct pose pose_make(const char *prefix, int64_t number)
{
    struct pose pose;
    uint8_t seeds[crypto_hash_sha512_BYTES];

    TEXT_FORMAT(pose.name.text, "%.20s-%" PRId64, prefix, number);
    crypto_hash_sha512(seeds, (const uint8_t *)pose.name.text, strlen(pose.name.text));
    pose.signing_key = signing_key_from_seed(seeds);
    zmq_z85_encode(pose.link_keys.secret_key.text, seeds + 32, 32);

    const int derived =
        zmq_curve_public(pose.link_keys.public_key.text, pose.link_keys.secret_key.text);
    assert(derived == 0);
    return pose;
}

json_t *pose_identity(const struct pose *pose)
{
    return json_pack("{ss ss ss s[s]}", "name", pose->name.text, "link_key",
                     pose->link_keys.public_key.text, "signing_key",
                     public_key_write(&pose->signing_key.public_key).text, "hardware", PRODUCT);
}

static json_t *any_slot(void)
{
    /* clang-format off */
    return json_pack(
        "{ss si s{si si} s[ss] s{ss ss s{ss} s{s{ss ss ss} s{ss}}}}",
        "kind", "cuda",
        "ahead", 1,
        "clocks", "sm_mhz", SM_MHZ, "memory_mhz", MEMORY_MHZ,
        "toolchains", "c", "cuda",
        "environment",
            "apiVersion", "kernelindex.dev/v1alpha1",
            "kind", "ExecutionEnvironment",
            "metadata", "name", "simulated-b200",
            "spec",
                "hardware", "vendor", "nvidia", "product", PRODUCT, "architecture", "sm_100",
                "software", "cudaToolkit", "13.0");
    /* clang-format on */
}

static struct label device_id(const struct pose *pose, int64_t index)
{
    struct label id;

    TEXT_FORMAT(id.text, "%.32s/%d", pose->name.text, (int)index);
    return id;
}

json_t *pose_slots(const struct pose *pose, int64_t count)
{
    json_t *slots = json_array();

    for (int64_t i = 0; i < count; i++) {
        json_t *slot = any_slot();

        json_object_set_new(slot, "index", json_integer(i));
        json_object_set_new(slot, "id", json_string(device_id(pose, i).text));
        json_array_append_new(slots, slot);
    }
    return slots;
}

void script_free(struct script *script)
{
    free(script->slot_rest);
    for (size_t i = 0; i < POSE_VARIANTS; i++)
        buffer_free(&script->trials[i]);
}

/* The noise keeps an envelope as hard to compress as a real one. */
static void script_prepare(struct script *script, int64_t samples)
{
    const int64_t spread_ns = script->latency_ns / 50;
    unsigned seed = 1;

    if (script->samples == samples)
        return;

    json_auto_t *slot = any_slot();
    AUTO_FREE char *slot_text = json_doc_canonical_text(slot);
    script_free(script);
    *script = (struct script){script->latency_ns, xstrdup(slot_text + 1), samples};
    for (struct buffer *text = script->trials; text < script->trials + POSE_VARIANTS; text++) {
        for (int64_t i = 0; i < POSE_TRIALS * samples; i++) {
            buffer_puts(text, i == 0 ? "[[" : i % samples == 0 ? "],[" : ",");
            buffer_printf(text, "%" PRId64,
                          script->latency_ns - spread_ns + rand_r(&seed) % (2 * spread_ns + 1));
        }
        buffer_puts(text, "]]");
    }
}

static void write_statement(const struct pose *pose, const struct script *script,
                            const json_t *order, const json_t *record, struct buffer *text)
{
    const struct digest subject = json_doc_digest_at(record, "record");
    const int64_t slot = json_doc_integer(order, "slot", 0);
    struct nonce salt;
    size_t place;
    json_t *index;

    TEXT_COPY(salt.text, json_doc_text(order, "salt"));
    buffer_printf(
        text,
        "{\"_type\":\"https://in-toto.io/Statement/v1\",\"subject\":[{\"name\":\"record\","
        "\"digest\":{\"sha256\":\"%s\"}}],\"predicateType\":\"urn:reprise:rerun:v1\","
        "\"predicate\":{\"attempt\":%" PRId64 ",\"nonce\":\"%s\",\"problem\":\"%s\","
        "\"solution\":\"%s\",\"profile\":\"%s\",\"binding\":\"%s\",\"fleet\":\"%s\",\"host\":\"%"
        "s\","
        "\"device\":\"%s\",\"slot\":{\"index\":%" PRId64 ",%s,\"health\":{\"sm_mhz\":[%d,%d],"
        "\"memory_mhz\":[%d,%d]},\"finished_at\":\"%s\"," SECONDS
        ",\"status\":\"passed\",\"cases\":[",
        digest_hex(&subject), json_doc_integer(order, "attempt", 0), json_doc_text(order, "nonce"),
        json_doc_text(order, "problem"), json_doc_text(order, "solution"),
        json_doc_text(order, "profile_digest"), json_doc_text(record, "binding"),
        order_salted(&salt, "").text, order_salted(&salt, pose->name.text).text,
        order_salted(&salt, device_id(pose, slot).text).text, slot, script->slot_rest, SM_MHZ,
        SM_MHZ, MEMORY_MHZ, MEMORY_MHZ, clock_timestamp().text);
    json_array_foreach (json_doc_at(record, "cases"), place, index) {
        const struct buffer *trials = &script->trials[place % POSE_VARIANTS];

        buffer_printf(text, "%s{\"index\":%d,\"trials\":", place > 0 ? "," : "",
                      (int)json_number_value(index));
        buffer_append(text, trials->data, trials->size);
        buffer_puts(text, "}");
    }
    buffer_puts(text, "]}}");
}

static void append_base64(struct buffer *text, const void *data, size_t size)
{
    AUTO_FREE uint8_t *encoded = xrealloc(NULL, (size + 2) / 3 * 4 + 1);

    buffer_append(text, encoded, (size_t)EVP_EncodeBlock(encoded, data, (int)size));
}

/* As envelope_seal(), without building a document or encoding in constant time. */
static void seal(const struct signing_key *key, const struct buffer *statement, struct buffer *text)
{
    AUTO(buffer_free) struct buffer message = {0};
    uint8_t signature[crypto_sign_BYTES];

    buffer_printf(&message, "DSSEv1 %zu " PAYLOAD_TYPE " %zu ", strlen(PAYLOAD_TYPE),
                  statement->size);
    buffer_append(&message, statement->data, statement->size);
    crypto_sign_detached(signature, NULL, (uint8_t *)message.data, message.size, key->secret);
    buffer_puts(text, "{\"payload\":\"");
    append_base64(text, statement->data, statement->size);
    buffer_printf(text,
                  "\",\"payloadType\":\"" PAYLOAD_TYPE
                  "\",\"signatures\":[{\"keyid\":\"%s\",\"sig\":\"",
                  public_key_write(&key->public_key).text);
    append_base64(text, signature, sizeof(signature));
    buffer_puts(text, "\"}]}");
}

void pose_result(const struct pose *pose, struct script *script, const json_t *order,
                 struct buffer *result)
{
    size_t index;
    json_t *record;

    script_prepare(script, json_doc_integer(order, "profile.rounds", 1) *
                               json_doc_integer(order, "profile.samples", 1));
    json_array_foreach (json_doc_at(order, "records"), index, record) {
        AUTO(buffer_free) struct buffer statement = {0};

        write_statement(pose, script, order, record, &statement);
        if (index > 0)
            buffer_puts(result, "\n");
        seal(&pose->signing_key, &statement, result);
    }
}
