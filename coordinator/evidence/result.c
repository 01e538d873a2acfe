#include "coordinator/evidence/result.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/profile/sampling.h"
#include "common/rerun/packed_envelope.h"

enum {
    DEVICE_MS_MAX = 3600 * 1000 /* The deadline of an attempt with one case. */
};

static int check_samples(const struct timings *timings, const struct case_list *cases,
                         const struct profile *profile, struct error *err)
{
    if (timings->cases.count != cases->count)
        return FAIL(err, "it has %zu cases, and the record has %zu", timings->cases.count,
                    cases->count);
    if (timings_trial_count(timings) > TRIALS_MAX)
        return FAIL(err, "it has more than %d trials", TRIALS_MAX);
    for (size_t i = 0; i < cases->count; i++) {
        const struct case_timings *entry = &timings->cases.items[i];

        if (entry->index != cases->items[i])
            return FAIL(err, "it has case %zu in the place of case %zu", entry->index,
                        cases->items[i]);
        EACH (samples, entry->trials)
            if (profile && sampling_check_count(profile, samples->count, err) < 0)
                return FAIL_WRAP(err, "a trial of case %zu", entry->index);
    }
    return 0;
}

static int check_rerun(const struct rerun *rerun, const struct order *order, struct error *err)
{
    const struct order_record *record = NULL;

    if (rerun->attempt != order->attempt || !text_equal(rerun->nonce.text, order->nonce.text))
        return FAIL(err, "its attempt or nonce is not that of attempt %" PRId64, order->attempt);
    EACH (ordered, order->records)
        if (digest_equal(&ordered->record, &rerun->record))
            record = ordered;
    if (!record)
        return FAIL(err, "the record %s is not in the order", rerun->record.text);
    if (!digest_equal(&rerun->problem, &order->problem) ||
        !digest_equal(&rerun->solution, &order->solution) || rerun->binding != record->binding)
        return FAIL(err, "its package or binding is not the order's");
    if (*order->salt.text && !text_equal(rerun->fleet.text, order_salted(&order->salt, "").text))
        return FAIL(err, "its fleet is not the digest of the order's salt");
    if (rerun->lacks_messages)
        return FAIL(
            err,
            "it lacks its messages: free text goes beside the payload, which signs its digests");
    if (rerun->outcome.status != RUN_PASSED)
        return 0;
    /* Under another profile the rerun is incomparable, however many samples it has. */
    return check_samples(
        &rerun->outcome.timings, &record->cases,
        digest_equal(&rerun->profile, &order->profile.digest) ? &order->profile : NULL, err);
}

static int check_entry(const struct result *result, const struct signed_rerun *entry,
                       const struct order *order, struct error *err)
{
    if (check_rerun(&entry->rerun, order, err) < 0)
        return -1;
    for (const struct signed_rerun *other = result->reruns.items; other < entry; other++)
        if (digest_equal(&other->rerun.record, &entry->rerun.record))
            return FAIL(err, "it repeats the record %s", entry->rerun.record.text);
    return 0;
}

int result_check(const struct result *result, const struct order *order, struct error *err)
{
    EACH (entry, result->reruns)
        if (check_entry(result, entry, order, err) < 0)
            return FAIL_WRAP(err, "envelope %td", entry - result->reruns.items + 1);
    if (result->reruns.count != order->records.count)
        return FAIL(err, "it has %zu reruns for %zu records", result->reruns.count,
                    order->records.count);
    return 0;
}

/* Takes the first envelope of these bytes, and tells how many it has used. */
static int unseal_line(const char *lines, size_t size, struct result *result, size_t *used,
                       struct error *err)
{
    const char *newline = memchr(lines, '\n', size);
    const size_t length = newline ? (size_t)(newline - lines) : size;
    AUTO(payload_free) struct payload payload = {0};

    *used = length + 1;
    if (length == 0)
        return 0;

    struct signed_rerun *added = LIST_ADD(&result->reruns);
    if (envelope_open(lines, length, &result->signer, &payload, err) < 0 ||
        rerun_read_payload(&payload, &added->rerun, err) < 0)
        return -1;
    envelope_pack(lines, length, &payload, &added->packed);
    return 0;
}

static int unseal_frame(const char *frames, size_t size, struct result *result, size_t *used,
                        struct error *err)
{
    struct signed_rerun *added = LIST_ADD(&result->reruns);
    AUTO(payload_free) struct payload payload = {0};

    if (envelope_open_packed(frames, size, &result->signer, &payload, used, err) < 0)
        return -1;
    buffer_append(&added->packed, frames, *used);
    return rerun_read_payload(&payload, &added->rerun, err);
}

/* It stops after `most` envelopes. */
static int unseal(const char *bytes, size_t size, size_t most, struct result *result,
                  struct error *err)
{
    const bool is_packed = envelope_is_packed(bytes, size);

    if (envelopes_weight(bytes, size) > RESULT_BYTES_MAX)
        return FAIL(err, "the result is larger than the limit of 16 MiB");
    for (size_t at = 0, used = 0; at < size && result->reruns.count < most; at += used)
        if ((is_packed ? unseal_frame : unseal_line)(bytes + at, size - at, result, &used, err) < 0)
            return FAIL_WRAP(err, "envelope %zu", result->reruns.count);
    return 0;
}

int result_unseal(const char *bytes, size_t size, const struct public_key *key,
                  struct result *result, struct error *err)
{
    result->signer = *key;
    return unseal(bytes, size, SIZE_MAX, result, err);
}

int result_open(const char *bytes, size_t size, const struct order *order,
                const struct public_key *key, struct result *result, struct error *err)
{
    result->signer = *key;
    /* One envelope too many is enough to refuse it. */
    if (unseal(bytes, size, order->records.count + 1, result, err) < 0)
        return -1;
    return result_check(result, order, err);
}

int64_t result_device_ms(const struct rerun *rerun)
{
    double samples_ns = 0;

    EACH (timed, rerun->outcome.timings.cases)
        EACH (samples, timed->trials)
            EACH (ns, *samples)
                samples_ns += *ns;

    const double phases_ms = phases_total(&rerun->phases) * 1e3;
    return (int64_t)ceil(fmin(phases_ms > 0 ? phases_ms : samples_ns / 1e6, DEVICE_MS_MAX));
}

void result_free(struct result *result)
{
    EACH (entry, result->reruns) {
        rerun_free(&entry->rerun);
        buffer_free(&entry->packed);
    }
    free(result->reruns.items);
    *result = (struct result){0};
}

void result_destroy(void *result)
{
    if (result)
        result_free(result);
    free(result);
}
