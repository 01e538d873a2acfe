#include <inttypes.h>
#include <string.h>

#include "coordinator/binding/differences.h"
#include "coordinator/campaign/waiting.h"
#include "coordinator/catalog/record_summary.h"
#include "coordinator/cli/cli.h"
#include "coordinator/cli/view/explain_view.h"
#include "coordinator/schedule/job.h"

static const struct field vouch_fields[] =
    TABLE_OF(FIELD(vouch, statement), FIELD(vouch, vouched_by), FIELD(vouch, vouched_at),
             FIELD(vouch, solution_digest));

static const struct field campaign_fields[] = TABLE_OF(
    FIELD(record_campaign, name), FIELD(record_campaign, target, .names = level_names),
    FIELD(record_campaign, job_id), FIELD(record_campaign, job_state, .names = job_status_names),
    FIELD(record_campaign, outcome, .names = record_outcome_names), FIELD(record_campaign, held_up),
    FIELD(record_campaign, need, .unprinted = true),
    FIELD(record_campaign, unlike, .unprinted = true));

static const struct field blockage_fields[] =
    TABLE_OF(FIELD(blockage, reason), FIELD(blockage, cause), FIELD(blockage, remedy));

static const struct field rerun_fields[] = TABLE_OF(
    RERUN_FIELD(id), RERUN_FIELD(attempt_id), RERUN_FIELD(job_id), RERUN_FIELD(campaign),
    RERUN_FIELD(worker), FIELD_AS("worker_id", stored_rerun, witness.worker), RERUN_FIELD(slot),
    RERUN_FIELD(device_name), FIELD_AS("owner_id", stored_rerun, witness.owner, .unprinted = true),
    RERUN_FIELD(owner), FIELD_AS("host_hash", stored_rerun, witness.host),
    FIELD_AS("boot_hash", stored_rerun, witness.boot), RERUN_FIELD(package_id),
    RERUN_FIELD(problem_digest), FIELD_AS("device_hash", stored_rerun, witness.device),
    RERUN_FIELD(binding, .names = binding_names), RERUN_FIELD(status),
    RERUN_FIELD(verdict, .names = verdict_names), RERUN_FIELD(reason), RERUN_FIELD(trials),
    RERUN_FIELD(measured_ns), RERUN_FIELD(low_ns), RERUN_FIELD(high_ns), RERUN_FIELD(counted),
    RERUN_FIELD(set_aside, .names = set_aside_names), RERUN_FIELD(doubt_id),
    RERUN_FIELD(trust, .names = trust_names), RERUN_FIELD(valid),
    RERUN_FIELD(lapse, .names = lapse_names), RERUN_FIELD(lapsed_by), RERUN_FIELD(lapsed_at),
    RERUN_FIELD(lapse_reason), RERUN_FIELD(stored_at), RERUN_FIELD(environment),
    RERUN_FIELD(python), RERUN_FIELD(profile), RERUN_FIELD(python_name, .unprinted = true),
    RERUN_FIELD(signing_key, .unprinted = true), RERUN_FIELD(envelope, .unprinted = true));

static const char *keep_clean(struct arena *arena, const char *text)
{
    return text ? arena_take(arena, text_clean(text, strlen(text), "\n\t")) : NULL;
}

static void add_blocks(struct explanation *found, struct arena *arena)
{
    const struct plan *plan = found->plan;

    for (enum block block = 0; block < BLOCK_COUNT; block++) {
        /* Without a source, the only way to add a package is to vouch for it. */
        const bool must_vouch = block == BLOCK_NO_PACKAGE && plan->causes[BLOCK_NO_SOURCE];

        if (plan->causes[block])
            *LIST_ADD(&found->blocked) = (struct blockage){
                block_names[block], keep_clean(arena, plan->causes[block]),
                arena_take(arena, plan_remedy(must_vouch ? BLOCK_NO_SOURCE : block,
                                              digest_short(plan->record->digest).text))};
    }
    arena_take(arena, found->blocked.items);
}

static struct explained_rerun explain_rerun(const struct stored_rerun *stored,
                                            const struct plan *plan, struct arena *arena)
{
    json_auto_t *ran = differences_environment(stored->environment, stored->python);
    struct explained_rerun rerun = {
        stored, stored->counted ? verdict_weight(stored->verdict) : WEIGHT_NOTHING,
        arena_take_json(arena, differences_from_plan(plan, ran))};
    AUTO(rerun_free) struct rerun opened = {0};
    struct error err;

    /* A damaged envelope must not hide the rest. */
    if (stored_rerun_open(stored, &opened, &err) < 0) {
        rerun.unreadable = keep_clean(arena, err.text);
    } else {
        rerun.message = opened.outcome.detail ? arena_strdup(arena, opened.outcome.detail) : NULL;
        rerun.refused = opened.outcome.refused;
        rerun.sandbox = arena_take_json(arena, json_incref(opened.slot.sandbox));
        rerun.gaps = opened.slot.sandbox_gaps;
    }
    return rerun;
}

/* How the next rerun comes about. NULL for a blocked record, whose remedies say so. */
static char *describe_way(const struct explanation *found)
{
    const struct record *record = found->plan->record;

    EACH (campaign, found->campaigns)
        if (campaign->outcome == RECORD_OUTCOME_NONE)
            return xasprintf("job %" PRId64 " of campaign %s is %s%s%s",
                             campaign->job_id == NO_INTEGER ? 0 : campaign->job_id, campaign->name,
                             job_status_names[campaign->job_state] ?: "gone",
                             campaign->held_up ? ", and the campaign is " : "",
                             campaign->held_up ?: "");
    if (!found->plan->runnable)
        return NULL;
    EACH (campaign, found->campaigns)
        if (campaign->outcome == RECORD_UNPROVEN)
            return xasprintf(
                "add a third device, or retire the one that is wrong; then reprise retry %s",
                campaign->name);
    EACH (campaign, found->campaigns)
        if (campaign->outcome == RECORD_SANDBOX_REFUSAL)
            return xasprintf("add a worker that has bubblewrap; then reprise retry %s",
                             campaign->name);
    return xasprintf("reprise enqueue NAME --record %s%s", digest_short(record->digest).text,
                     record->level == LEVEL_VERIFIED ? " --target replicated" : "");
}

static const char *describe_want(const struct explanation *found, const struct standing *standing,
                                 struct arena *arena)
{
    int refutations = 0;
    bool outweighed = false;

    if (standing->level == LEVEL_VERIFIED)
        return "a match from another worker, host and device makes it replicated";
    EACH (rerun, found->reruns) {
        if (rerun->stored->set_aside == ASIDE_UNPROVEN && rerun->stored->verdict == VERDICT_MATCH)
            return "its match counts once its device is proven, or another device matches too";
        refutations += rerun->weight == WEIGHT_REFUTING;
        outweighed |= rerun->stored->set_aside == ASIDE_OUTWEIGHED;
    }
    if (standing->refuting == 0)
        return outweighed ? "a match on another device makes it verified"
                          : "one match makes it verified";
    return arena_printf(arena, "%s it verified, and a second refuting device rules that out",
                        level_matches_wanted(standing) == 1 ? "a match on a third device makes"
                        : refutations == 1                  ? "two matches make"
                                                            : "matches on two other devices make");
}

static bool holds_level_back(const struct stored_rerun *rerun)
{
    return rerun->set_aside == ASIDE_SANDBOX_REFUSAL && rerun->trust != TRUST_UNPROVEN;
}

static void add_next(struct explanation *found, const struct standing *standing,
                     struct arena *arena)
{
    const struct listed_doubt *doubt = NULL;
    const struct stored_rerun *excused = NULL;

    EACH (rerun, found->reruns)
        if (holds_level_back(rerun->stored) &&
            (!excused || rerun->stored->verdict == VERDICT_INCORRECT))
            excused = rerun->stored;
    EACH (each, found->doubts)
        doubt = each->kind == DOUBT_PROBLEM ? each : doubt;
    if (standing->level >= LEVEL_VERIFIED && standing->level > found->plan->record->level) {
        found->next =
            arena_printf(arena, "its reruns suffice for %s, which a coordinator has yet to store",
                         level_names[standing->level]);
    } else if (standing->level == LEVEL_REPLICATED) {
        found->next = "nothing: this is the highest level";
    } else if (doubt) {
        found->next = arena_printf(arena,
                                   "nothing while its problem is in doubt; if our conditions are "
                                   "right after all, `reprise doubts lift %" PRId64 "`",
                                   doubt->id);
    } else if (level_is_ruled_out(standing)) {
        found->next =
            arena_printf(arena,
                         "nothing: no further rerun can outweigh %s; one that was at fault can "
                         "be taken out with `reprise void`",
                         standing->vetoes > 0 ? "a veto" : "two refuting devices");
    } else if (excused && excused->verdict == VERDICT_INCORRECT) {
        found->next = arena_printf(arena,
                                   "nothing while a wrong output may be the kernel's own; if the "
                                   "refusal caused it, `reprise void %" PRId64 "`",
                                   excused->id);
    } else {
        found->next = excused && standing->level < LEVEL_VERIFIED && standing->refuting == 0
                          ? "a match under bubblewrap makes it verified"
                          : describe_want(found, standing, arena);
        found->how = arena_take(arena, describe_way(found));
    }
}

/* What its pending jobs need, as their campaigns were enqueued: of one that a slot fits, if any
 * does. Without one, what a new campaign would need. */
static int add_need(struct explanation *found, const struct online_slots *slots,
                    struct arena *arena, struct error *err)
{
    EACH (campaign, found->campaigns) {
        struct lane_route route;
        struct need need;

        if (campaign->outcome != RECORD_OUTCOME_NONE || found->any_libraries ||
            (found->need && !found->waiting))
            continue;
        if (need_decode(campaign->need, &need, err) < 0 ||
            lane_route_decode(campaign->unlike, &route, err) < 0)
            return -1;
        found->need = arena_take(arena, need_describe(&need));
        found->waiting = arena_take(arena, waiting_reason(slots, &need, &route));
    }
    if (!found->need) {
        found->need = arena_take(arena, need_describe(&found->plan->need));
        found->waiting = arena_take(arena, waiting_reason(slots, &found->plan->need, NULL));
    }
    return 0;
}

static int explain(struct catalog *catalog, struct explanation *found, struct error *err)
{
    const struct plan *plan = found->plan;
    const struct param digest = P_TEXT(plan->record->digest);
    struct arena *arena = &catalog->arena;
    struct stored_reruns reruns = {0};
    struct online_slots slots = {0};
    struct history history = {0};
    AUTO_BATCH(batch);

    batch_read(batch, ALL_ROWS(arena, vouch_fields, &found->vouches), SQL_RECORD_VOUCHES, digest);
    batch_read(batch, ALL_ROWS(arena, rerun_fields, &reruns), SQL_RECORD_RERUNS, digest);
    batch_read(batch, ALL_ROWS(arena, campaign_fields, &found->campaigns), SQL_RECORD_CAMPAIGNS,
               digest);
    batch_read(batch, ALL_ROWS(arena, listed_device_fields, &found->devices), SQL_DEVICES_OF_RECORD,
               digest);
    batch_read(batch, ALL_ROWS(arena, listed_doubt_fields, &found->doubts), SQL_DOUBTS_OF_RECORD,
               digest);
    if (store_run(catalog->store, batch, err) < 0 ||
        waiting_read_slots(catalog->store, arena, &slots, err) < 0)
        return -1;
    if (plan->runnable && add_need(found, &slots, arena, err) < 0)
        return -1;
    EACH (rerun, reruns) {
        const struct explained_rerun explained = explain_rerun(rerun, plan, arena);
        const bool excused = holds_level_back(rerun);

        *LIST_ADD(&found->reruns) = explained;
        *LIST_ADD(&history.reruns) =
            (struct evidence){rerun->verdict, rerun->counted || excused,
                              .refused = explained.refused || excused, .witness = rerun->witness};
    }
    arena_take(arena, found->reruns.items);
    arena_take(arena, history.reruns.items);

    const struct standing standing = level_derive(&history);
    add_next(found, &standing, arena);
    add_blocks(found, arena);
    return 0;
}

static json_t *reruns_to_json(const struct explanation *found)
{
    json_t *list = json_array();

    EACH (rerun, found->reruns) {
        json_t *entry = fields_to_json(rerun_fields, rerun->stored);

        json_object_update_new(entry, rerun->unreadable
                                          ? json_pack("{ss}", "unreadable", rerun->unreadable)
                                          : json_pack("{ss? sO?}", "message", rerun->message,
                                                      "sandbox", rerun->sandbox));
        json_object_set(entry, "differences", rerun->differences);
        json_object_set_new(entry, "counts_as", json_string(weight_names[rerun->weight]));
        json_array_append_new(list, entry);
    }
    return list;
}

static json_t *to_json(const struct explanation *found)
{
    const struct plan *plan = found->plan;
    const struct record *record = plan->record;
    json_t *report = record_summary(record);

    json_object_set_new(report, "group", json_pack("s?", record->group));
    /* clang-format off */
    json_object_update_new(report, json_pack("{ss? ss? ss? sO? so? ss? ss? ss? so? ss? ss? so? sb so ss? ss? so so so so so ss ss?}",
        "source_digest", record->code.source_digest,
        "profile", plan->profile ? plan->profile->name : NULL,
        "timer", plan->profile ? timer_names[plan->profile->timer] : NULL,
        "dated_software", plan->need.prefers.object,
        "band", plan->profile ? json_real(plan->profile->band) : NULL,
        "binding", plan->package ? binding_names[plan->order.binding] : NULL,
        "solution", plan->package ? plan->candidate->name : NULL,
        "solution_digest", plan->package ? plan->candidate->solution : NULL,
        "package_id", plan->package ? json_integer(plan->package) : NULL,
        "problem", plan->package ? plan->problem->name : NULL,
        "problem_digest", plan->package ? plan->candidate->problem : NULL,
        "tolerance", !plan->package || plan->problem->task ? NULL : json_pack("{sf sf sf}",
            "max_atol", plan->tolerance.absolute,
            "max_rtol", plan->tolerance.relative,
            "required_matched_ratio", plan->tolerance.matched_ratio),
        "runnable", plan->runnable,
        "blocked", fields_list_to_json(blockage_fields, &found->blocked),
        "need", found->need,
        "waiting", found->waiting,
        "vouches", fields_list_to_json(vouch_fields, &found->vouches),
        "reruns", reruns_to_json(found),
        "campaigns", fields_list_to_json(campaign_fields, &found->campaigns),
        "devices", fields_list_to_json(listed_device_fields, &found->devices),
        "doubts", fields_list_to_json(listed_doubt_fields, &found->doubts),
        "next", found->next,
        "how", found->how));
    /* clang-format on */
    return report;
}

static int run(const struct arguments *arguments, struct error *err)
{
    AUTO(catalog_close) struct catalog catalog = {0};
    struct record record;
    struct plan plan;
    struct explanation found = {&plan, argument_flag(arguments, "any-libraries")};

    if (cli_open_catalog(arguments, &catalog, err) < 0 ||
        cli_find_record(&catalog, arguments->operands.items[0], &record, err) < 0 ||
        plan_record(&catalog, &record, found.any_libraries, &plan, err) < 0 ||
        explain(&catalog, &found, err) < 0)
        return -1;
    if (argument_flag(arguments, "json"))
        return cli_print_take(to_json(&found));
    explain_view_print(&found);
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
    .options = {cli_libraries_option, cli_database_option, command_json_option},
    .run = run,
};
