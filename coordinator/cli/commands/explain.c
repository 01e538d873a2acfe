#include <inttypes.h>

#include "common/rerun/envelope.h"
#include "coordinator/binding/differences.h"
#include "coordinator/campaign/waiting.h"
#include "coordinator/catalog/record_summary.h"
#include "coordinator/cli/cli.h"
#include "coordinator/cli/view/explain_view.h"

static json_t *describe_blocks(const struct plan *plan)
{
    json_t *blocks = json_array();

    for (enum block block = 0; block < BLOCK_COUNT; block++) {
        /* Without a source, the only way to add a package is to vouch for it. */
        const bool must_vouch = block == BLOCK_NO_PACKAGE && plan->causes[BLOCK_NO_SOURCE];
        AUTO_FREE char *remedy = plan_remedy(must_vouch ? BLOCK_NO_SOURCE : block,
                                             digest_short(plan->record->digest).text);

        if (plan->causes[block])
            json_array_append_new(
                blocks, json_pack("{ss so ss}", "reason", block_names[block], "cause",
                                  json_doc_clean_text(plan->causes[block]), "remedy", remedy));
    }
    return blocks;
}

static enum verdict verdict_in(const json_t *rerun)
{
    return (enum verdict)text_index(verdict_names, json_doc_text(rerun, "verdict"));
}

/* Adds what only the envelope holds. A damaged one must not hide the rest. */
static void add_signed(json_t *rerun, const struct rows *envelopes, size_t row)
{
    AUTO(buffer_free) struct buffer envelope = {0};
    AUTO(buffer_free) struct buffer statement = {0};
    AUTO(rerun_free) struct rerun opened = {0};
    struct public_key key = {0};
    struct error err;

    rows_bytes(envelopes, row, "envelope", &envelope);
    hex_decode(key.bytes, sizeof(key.bytes), rows_text(envelopes, row, "signing_key"));
    if (envelope_open(envelope.data, envelope.size, &key, &statement, &err) < 0 ||
        rerun_decode(statement.data, statement.size, &opened, &err) < 0)
        json_object_set_new(rerun, "unreadable", json_doc_clean_text(err.text));
    else
        json_object_update_new(rerun,
                               json_pack("{ss? sO?}", "message", opened.outcome.detail, "sandbox",
                                         json_doc_at(opened.slot.document, "sandbox")));
}

static json_t *describe_reruns(const struct rows *rows, const struct rows *envelopes,
                               const struct plan *plan)
{
    json_t *reruns = rows_to_json(rows);
    size_t index;
    json_t *rerun;

    json_array_foreach (reruns, index, rerun) {
        json_auto_t *ran = differences_environment(json_doc_at(rerun, "environment"),
                                                   json_doc_at(rerun, "python"));

        for (size_t row = 0; row < rows_count(envelopes); row++)
            if (rows_integer(envelopes, row, "id") == json_doc_integer(rerun, "id", 0))
                add_signed(rerun, envelopes, row);
        json_object_set_new(rerun, "differences", differences_from_plan(plan, ran));
        json_object_set_new(
            rerun, "counts_as",
            json_string(
                weight_names[json_doc_flag(rerun, "valid") ? verdict_weight(verdict_in(rerun))
                                                           : WEIGHT_NOTHING]));
    }
    return reruns;
}

static json_t *make_report(struct store *store, const struct plan *plan, struct error *err)
{
    const struct record *record = plan->record;
    AUTO_BATCH(batch);
    const struct rows *vouches = batch_add(batch, SQL_RECORD_VOUCHES, P_TEXT(record->digest));
    const struct rows *reruns = batch_add(batch, SQL_RECORD_RERUNS, P_TEXT(record->digest));
    const struct rows *envelopes = batch_add(batch, SQL_RECORD_ENVELOPES, P_TEXT(record->digest));
    const struct rows *campaigns = batch_add(batch, SQL_RECORD_CAMPAIGNS, P_TEXT(record->digest));
    const struct rows *slot_rows = batch_add(batch, SQL_SLOTS_ONLINE);

    if (store_run(store, batch, err) < 0)
        return NULL;

    json_auto_t *slots = rows_to_json(slot_rows);
    AUTO_FREE char *need = plan->runnable ? need_describe(&plan->need) : NULL;
    AUTO_FREE char *waiting = plan->runnable ? waiting_reason(slots, &plan->need, NULL) : NULL;
    json_t *report = record_summary(record);
    /* clang-format off */
    json_object_update_new(report, json_pack("{ss? ss? ss? sO? so? ss? ss? ss? so? sb so ss? ss? so so so}",
        "source_digest", record->source_digest,
        "profile", plan->profile ? plan->profile->name : NULL,
        "timer", plan->profile ? timer_names[plan->profile->timer] : NULL,
        "dated_software", json_doc_at(plan->need.document, "prefers"),
        "band", plan->profile ? json_real(plan->profile->band) : NULL,
        "binding", plan->package ? binding_names[plan->order.binding] : NULL,
        "solution", plan->package ? plan->candidate->name : NULL,
        "solution_digest", plan->package ? plan->candidate->solution : NULL,
        "tolerance", !plan->package || plan->problem->task ? NULL : json_pack("{sf sf sf}",
            "max_atol", plan->tolerance.absolute,
            "max_rtol", plan->tolerance.relative,
            "required_matched_ratio", plan->tolerance.matched_ratio),
        "runnable", plan->runnable,
        "blocked", describe_blocks(plan),
        "need", need,
        "waiting", waiting,
        "vouches", rows_to_json(vouches),
        "reruns", describe_reruns(reruns, envelopes, plan),
        "campaigns", rows_to_json(campaigns)));
    /* clang-format on */
    return report;
}

static struct standing derive_standing(const json_t *reruns)
{
    struct history history = {0};
    size_t index;
    json_t *rerun;

    json_array_foreach (reruns, index, rerun)
        *LIST_ADD(&history.reruns) =
            (struct evidence){verdict_in(rerun), json_doc_flag(rerun, "valid"),
                              .witness = {json_doc_integer(rerun, "worker_id", 0),
                                          json_doc_digest_at(rerun, "host_hash"),
                                          json_doc_digest_at(rerun, "device_hash")}};

    const struct standing standing = level_derive(&history);
    free(history.reruns.items);
    return standing;
}

/* How the next rerun comes about. Null for a blocked record, whose remedies say so. */
static json_t *describe_way(const json_t *report, const struct record *record)
{
    size_t index;
    json_t *campaign;

    json_array_foreach (json_doc_at(report, "campaigns"), index, campaign)
        if (!json_doc_text(campaign, "outcome"))
            return json_sprintf(
                "job %" PRId64 " of campaign %s is %s%s%s", json_doc_integer(campaign, "job_id", 0),
                json_doc_text(campaign, "name"), json_doc_text_or(campaign, "job_state", "gone"),
                json_doc_text(campaign, "held_up") ? ", and the campaign is " : "",
                json_doc_text_or(campaign, "held_up", ""));
    if (!json_doc_flag(report, "runnable"))
        return json_null();
    return json_sprintf("reprise enqueue NAME --record %s%s", digest_short(record->digest).text,
                        record->level == LEVEL_VERIFIED ? " --target replicated" : "");
}

/* Adds "next", what would raise the level, and "how" unless no rerun can. */
static void add_next(json_t *report, const struct record *record)
{
    const struct standing standing = derive_standing(json_doc_at(report, "reruns"));
    const int wanted = standing.refuting - standing.confirming + 1;
    json_t *how = json_null();
    json_t *next;

    if (standing.level >= LEVEL_VERIFIED && standing.level > record->level) {
        next = json_sprintf("its reruns suffice for %s, which a coordinator has yet to store",
                            level_names[standing.level]);
    } else if (standing.level == LEVEL_REPLICATED) {
        next = json_string("nothing: this is the highest level");
    } else if (standing.vetoes > 0 || standing.refuting > 1) {
        next = json_sprintf("nothing: no further rerun can outweigh %s; one that was at fault can "
                            "be taken out with `reprise void`",
                            standing.vetoes > 0 ? "a veto" : "two refutations");
    } else {
        next = standing.level == LEVEL_VERIFIED
                   ? json_string("a match from another worker, host and device makes it replicated")
                   : json_sprintf(
                         "%s it verified%s", wanted > 1 ? "two matches make" : "one match makes",
                         standing.refuting ? ", and a second refutation rules that out" : "");
        how = describe_way(report, record);
    }
    json_object_set_new(report, "next", next);
    json_object_set_new(report, "how", how);
}

static int run(const struct arguments *arguments, struct error *err)
{
    AUTO(catalog_close) struct catalog catalog = {0};
    json_auto_t *report = NULL;
    struct record record;
    struct plan plan;

    if (cli_open_catalog(arguments, &catalog, err) < 0 ||
        cli_find_record(&catalog, arguments->operands.items[0], &record, err) < 0 ||
        plan_record(&catalog, &record, false, &plan, err) < 0 ||
        !(report = make_report(catalog.store, &plan, err)))
        return -1;
    add_next(report, &record);
    if (!cli_print_json(arguments, report))
        explain_view_print(report);
    return EXIT_DONE;
}

const struct command explain_command = {
    .name = "explain",
    .operands = "RECORD",
    .operands_min = 1,
    .operands_max = 1,
    .summary = "Show a record's claim, level and reruns, and what would raise it",
    .details = "A RECORD is a digest or its prefix, a KernelIndex run id or its page's URL, or a\n"
               "manifest name.",
    .options = {cli_database_option, command_json_option},
    .run = run,
};
