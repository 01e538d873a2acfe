#include "coordinator/audit/tables.h"

#include <math.h>
#include <string.h>

#include "coordinator/audit/finding.h"

static json_t *plain_text(const char *text)
{
    AUTO_FREE char *clean = text ? text_clean(text, strlen(text), "") : NULL;

    return clean && *clean ? json_string(clean) : json_null();
}

/* Rounded, so that the last bit of another machine's logarithm does not show. */
static json_t *latency(double ns)
{
    return ns > 0 && isfinite(ns * 10) ? json_real(round(ns * 10) / 10) : json_null();
}

static const char *why_not_counted(const struct finding *finding)
{
    if (!finding->valid)
        return lapse_names[finding->entry->lapse];
    if (finding->set_aside != ASIDE_NONE)
        return set_aside_names[finding->set_aside];
    return verdict_weight(finding->verdict) == WEIGHT_NOTHING ? verdict_names[finding->verdict]
                                                              : NULL;
}

json_t *tables_verdict_row(const struct finding *finding)
{
    const struct rerun *rerun = &finding->rerun;
    const struct estimate *estimate = &finding->judgement.estimate;
    const bool overruled = finding->verdict != finding->judgement.verdict;

    /* clang-format off */
    return json_pack("{ss sI so so ss so sb so so so so so so sI so ss ss ss ss ss}",
        "record", finding->original->digest,
        "rerun", (json_int_t)finding->entry->id,
        "campaign", plain_text(finding->entry->campaign),
        "worker", plain_text(finding->key->worker),
        "verdict", verdict_names[finding->verdict],
        "reason", plain_text(overruled ? finding->entry->reason
                                       : finding->judgement.reason),
        "counted", !why_not_counted(finding),
        "why_not", plain_text(why_not_counted(finding)),
        "operator_reason", plain_text(finding->entry->set_aside.reason),
        "claimed_ns", latency(finding->original->claimed_ns),
        "measured_ns", latency(estimate->measured_ns),
        "low_ns", latency(estimate->low_ns),
        "high_ns", latency(estimate->high_ns),
        "trials", (json_int_t)timings_trial_count(&rerun->outcome.timings),
        "device_name", plain_text(rerun->slot.name),
        "binding", binding_names[rerun->binding],
        "host", rerun->host.text,
        "device", rerun->device.text,
        "finished_at", finding_time(finding),
        "envelope", finding->path.text);
    /* clang-format on */
}

static json_t *level_row(const struct audited_record *record)
{
    const struct original *original = &record->original;
    const struct standing standing = record->standing;

    /* clang-format off */
    return json_pack("{ss so so so so ss? ss sb sb si sI si si si ss ss}",
        "record", original->digest,
        "name", plain_text(original->name),
        "title", plain_text(original->title),
        "hardware", plain_text(original->product),
        "claimed_ns", latency(original->claimed_ns),
        "profile", original->match.profile ? original->match.profile->name : NULL,
        "level", level_names[standing.level],
        "disputed", standing.disputed,
        "reproduced_by_kernelindex", standing.level >= LEVEL_VERIFIED,
        "independent_replication_count", standing.independent,
        "reruns", (json_int_t)record->reruns,
        "confirming", standing.confirming,
        "refuting", standing.refuting,
        "vetoes", standing.vetoes,
        "level_without_voids", level_names[record->without_voids],
        "level_without_word", level_names[record->without_word]);
    /* clang-format on */
}

json_t *tables_level_at(const struct audit *audit, size_t place)
{
    return level_row(&audit->records.items[place]);
}

json_t *tables_verdict_at(const struct audit *audit, size_t place)
{
    return tables_take(&audit->verdicts, place);
}

json_t *tables_order_at(const struct audit *audit, size_t place)
{
    return json_incref(json_array_get(audit->orders, place));
}

size_t tables_shelve(struct shelf *shelf, const json_t *document)
{
    AUTO_FREE char *text = json_dumps(document, JSON_COMPACT);

    return shelf_put(shelf, text, strlen(text));
}

json_t *tables_take(const struct shelf *shelf, size_t place)
{
    AUTO(buffer_free) struct buffer text = {0};

    shelf_get(shelf, place, &text);
    return json_loadb(text.data, text.size, 0, NULL);
}
