#include "worker/daemon/signing.h"

#include "common/base/clock.h"

void signing_make_result(const struct worker *worker, const struct order *order,
                         const struct job_resources *resources, const struct runner *runner,
                         struct buffer *result, struct buffer *vetoes)
{
    const struct inventory *inventory = worker->inventory;

    for (size_t place = 0; place < order->records.count; place++) {
        const struct rerun rerun = {
            .record = order->records.items[place].record,
            .attempt = order->attempt,
            .nonce = order->nonce,
            .problem = order->problem,
            .solution = order->solution,
            .profile = order->profile.digest,
            .binding = order->records.items[place].binding,
            .fleet = order_salted(&order->salt, ""),
            .host = order_salted(&order->salt, inventory->host),
            .boot = *inventory->boot ? order_salted(&order->salt, inventory->boot)
                                     : (struct digest){""},
            .device = order_salted(&order->salt, inventory->slots.items[order->slot].id),
            .slot = resources->slot,
            .health = runner_health(runner, place),
            .finished_at = clock_timestamp(),
            .outcome = *outcomes_outcome(runner_outcomes(runner), place),
            .phases = runner_phases(runner, place),
        };
        const size_t start = result->size;

        rerun_seal(&rerun, worker->key, result);
        buffer_puts(result, "\n");
        if (run_status_is_wrong_output(rerun.outcome.status))
            buffer_append(vetoes, result->data + start, result->size - start);
    }
}
