#include "worker/cli/readout.h"

#include <inttypes.h>

#include "common/cli/command.h"
#include "common/terminal/table.h"
#include "worker/machine/inventory.h"

/* 0 unless the measurement passed. */
static double case_ns(const struct measurement *measurement, size_t index)
{
    const struct outcome *outcome = measurement->outcome;

    if (outcome->status != RUN_PASSED)
        return 0;
    return timings_case_ns(&outcome->timings.cases.items[index], measurement->profile);
}

static struct estimate estimate_of(const struct measurement *measurement)
{
    if (measurement->outcome->status != RUN_PASSED)
        return (struct estimate){0};
    return timings_estimate(&measurement->outcome->timings, measurement->profile);
}

static json_t *latency_or_null(double ns)
{
    return ns > 0 ? json_real(ns) : json_null();
}

void readout_json(const struct measurement *measurement, const struct health *health,
                  const char *unclean, const struct digest *record)
{
    const struct outcome *outcome = measurement->outcome;
    const struct estimate estimate = estimate_of(measurement);
    json_t *cases = json_array();

    for (size_t i = 0; i < measurement->problem->cases.count; i++) {
        const struct problem_case *resolved = &measurement->problem->cases.items[i];

        json_array_append_new(cases, json_pack("{sI ss sO so}", "index", (json_int_t)i, "uuid",
                                               resolved->uuid, "axes", resolved->axes, "latency_ns",
                                               latency_or_null(case_ns(measurement, i))));
    }

    /* clang-format off */
    json_auto_t *document = json_pack("{ss so so so sI ss ss ss so so so so sO sO ss*}",
        "status", run_status_names[outcome->status],
        "latency_ns", latency_or_null(estimate.measured_ns),
        "low_ns", latency_or_null(estimate.low_ns),
        "high_ns", latency_or_null(estimate.high_ns),
        "trials", (json_int_t)timings_trial_count(&outcome->timings),
        "device", measurement->slot->name,
        "profile", measurement->profile->name,
        "solution", measurement->solution->name,
        "detail", outcome->detail ? json_doc_clean_text(outcome->detail) : json_null(),
        "cases", cases,
        "unclean", *unclean ? json_doc_clean_text(unclean) : json_null(),
        "health", health_encode(health),
        "environment", measurement->slot->environment.document,
        "sandbox", measurement->slot->sandbox,
        "record", *record->text ? record->text : NULL);
    /* clang-format on */
    json_doc_print(document);
}

static void print_cases(const struct measurement *measurement)
{
    const struct problem *problem = measurement->problem;
    struct table table = {0};

    table_start(&table, ">CASE|AXES|>LATENCY");
    for (size_t i = 0; i < problem->cases.count; i++) {
        AUTO_FREE char *axes = cases_describe(problem->definition, &problem->cases.items[i]);

        table_cell(&table, "%zu", i);
        table_cell(&table, "%s", axes);
        table_cell(&table, "%s", text_latency(case_ns(measurement, i)).text);
    }
    table_finish(&table);
}

static void print_health(const struct health *health)
{
    if (health->sm_mhz.max > 0)
        command_print("Read      SM clock %" PRId64 " to %" PRId64 " MHz, memory clock %" PRId64
                      " to %" PRId64 " MHz\n",
                      health->sm_mhz.min, health->sm_mhz.max, health->memory_mhz.min,
                      health->memory_mhz.max);
    for (size_t i = 0; i < HEALTH_XIDS_MAX && health->xids[i]; i++)
        command_print("Xid       %" PRId64 "\n", health->xids[i]);
}

static const char *language_of(const struct program *program)
{
    if (program->kind == PROGRAM_NATIVE)
        return device_traits[program->device]->language_title;
    return program->languages.count > 0 ? program->languages.items[0] : "python";
}

void readout_text(const struct measurement *measurement, const struct health *health)
{
    const struct outcome *outcome = measurement->outcome;
    const struct slot_info *slot = measurement->slot;
    const struct device_traits *traits = device_traits[slot->kind];
    const struct estimate estimate = estimate_of(measurement);
    const size_t case_count = measurement->problem->cases.count;

    command_print("Solution  %s (%s), for %s\n", measurement->solution->name,
                  language_of(&measurement->solution->program), measurement->problem->name);
    if (traits->has_clocks)
        command_print("Device    the %s %s, with %s\n", traits->noun, slot->name,
                      inventory_describe_clocks(slot).text);
    else
        command_print("Device    %s: the %s %s%s\n", device_kind_names[slot->kind], traits->noun,
                      slot->name, slot->kind == DEVICE_HOST ? ", not a GPU" : "");
    if (json_doc_at(slot->environment.spec, "software.framework"))
        command_print("Python    with %s %s\n",
                      json_doc_text(slot->environment.spec, "software.framework.name"),
                      json_doc_text(slot->environment.spec, "software.framework.version"));
    print_health(health);
    command_print("Profile   %s\n\n", measurement->profile->name);
    if (outcome->status != RUN_PASSED) {
        command_print("%s: %s\n", run_status_names[outcome->status], outcome->detail);
        return;
    }
    if (outcome->refused)
        command_print("Sandbox   %s\n\n", outcome->detail);
    print_cases(measurement);
    command_print("\npassed: %s (%s of %zu case%s; 90%% interval %s to %s over %zu trials)\n",
                  text_latency(estimate.measured_ns).text,
                  aggregate_names[measurement->profile->aggregate], case_count,
                  text_plural((int64_t)case_count), text_latency(estimate.low_ns).text,
                  text_latency(estimate.high_ns).text, timings_trial_count(&outcome->timings));
}
