/* The double of coordinator/evidence/result.h. */
#include "tests/sim/delivery/result.h"

#include <string.h>

#include "tests/sim/delivery/fixtures.h"
#include "tests/sim/delivery/tables.h"

enum verdict nature_verdict(enum nature nature)
{
    static const enum verdict verdicts[] = {VERDICT_MATCH, VERDICT_SLOWER, VERDICT_UNCLEAN,
                                            VERDICT_INCORRECT, VERDICT_FAILED};

    return verdicts[nature];
}

static void make_rerun(const struct model_result *model, int record, struct rerun *rerun)
{
    const enum nature nature = model->natures[record];
    const struct witness *witness = &world.workers[model->worker].witnesses[model->slot];
    double ns = nature == NATURE_SLOWER ? 2 * CLAIM_NS : CLAIM_NS;

    *rerun = (struct rerun){
        .record = fixtures.records[record],
        .profile = fixtures.profile.digest,
        .host = witness->host,
        .device = witness->device,
        .slot = *fixtures_slot(model->worker, model->slot),
        .health = {.sm_mhz = {1500, 1500},
                   .memory_mhz = {3996, 3996},
                   .foreign_processes = nature == NATURE_UNCLEAN},
        .outcome.status = nature == NATURE_INCORRECT  ? RUN_INCORRECT_NUMERICAL
                          : nature == NATURE_CRASHING ? RUN_RUNTIME_ERROR
                                                      : RUN_PASSED,
    };

    struct case_timings *timings = LIST_ADD(&rerun->outcome.timings.cases);
    for (int trial = 0; trial < TRIALS_MIN; trial++)
        timings_add_trial(timings, &(struct samples){&ns, 1});
}

int result_unseal(const char *bytes, size_t size, const struct public_key *key,
                  struct result *result, struct error *err)
{
    struct model_result model;

    if (size != sizeof(model))
        return FAIL(err, "it has %zu bytes", size);
    memcpy(&model, bytes, size);
    if (model.key != key->bytes[0] || !model.records)
        return FAIL(err, "it is not the worker's");
    result->signer = *key;
    EACH_RECORD (record, model.records) {
        struct rerun *rerun = &LIST_ADD(&result->reruns)->rerun;

        make_rerun(&model, record, rerun);
        rerun->attempt = model.attempt;
        rerun->nonce = model.nonce;
    }
    return 0;
}

int result_check(const struct result *result, const struct order *order, struct error *err)
{
    const struct rerun *first = &result->reruns.items->rerun;
    unsigned unmatched = 0;

    EACH (record, order->records)
        unmatched ^= 1U << fixtures_record(record->record.text);
    EACH (entry, result->reruns)
        unmatched ^= 1U << fixtures_record(entry->rerun.record.text);
    if (unmatched || first->attempt != order->attempt ||
        !text_equal(first->nonce.text, order->nonce.text))
        return FAIL(err, "it does not answer the order");
    return 0;
}

int result_open(const char *bytes, size_t size, const struct order *order,
                const struct public_key *key, struct result *result, struct error *err)
{
    return result_unseal(bytes, size, key, result, err) < 0 ? -1 : result_check(result, order, err);
}

void result_free(struct result *result)
{
    EACH (entry, result->reruns)
        rerun_free(&entry->rerun);
    free(result->reruns.items);
    *result = (struct result){0};
}

void result_destroy(void *result)
{
    if (result)
        result_free(result);
    free(result);
}
