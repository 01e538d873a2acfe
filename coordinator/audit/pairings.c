#include "coordinator/audit/pairings.h"

#include <inttypes.h>
#include <unistd.h>

#include "common/json/json_schema.h"
#include "coordinator/store/stored_pairing.h"

/* clang-format off */
static const struct json_schema pairings_schema = {SCHEMA_LIST, 1, .item = OBJECT(
    MUST("group", &schema_digest),
    MUST("campaign", TEXT_UP_TO(1000)),
    MAY("device", &schema_digest),
    MUST("members", LIST_OF(OBJECT(
        MUST("record", &schema_digest),
        MUST("reruns", LIST_OF(OBJECT(
            MUST("id", &schema_counting),
            MUST("round", INTEGER_IN(1, ROUND_NUMBER_MAX))), 0, 0))), 2, ENTRANTS_MAX)))};
/* clang-format on */

/* The signed numbers of the attempts in one round. */
struct attempt_range {
    int64_t first, last;
};

struct audited_pairing {
    const json_t *entry;
    struct ranking ranking;
    struct attempt_range attempts[ROUND_NUMBER_MAX];
    size_t records_missing;
    size_t reruns_missing;
};

/* A record's place in one pairing. */
struct membership {
    struct audited_pairing *pairing;
    size_t place;
    struct membership *next;
};

struct audited_pairings {
    const json_t *listed;
    struct audited_pairing *items;
    size_t count;
    struct memo memberships; /* By the record's digest. */
};

static void destroy_pairings(void *thing)
{
    struct audited_pairings *pairings = thing;

    EACH (pairing, *pairings)
        ranking_free(&pairing->ranking);
    memo_free(&pairings->memberships);
    free(pairings->items);
    free(pairings);
}

static struct membership **memberships_of(struct audited_pairings *pairings, const char *record)
{
    return memo_at_text(&pairings->memberships, record, sizeof(void *));
}

static void add_pairing(struct audit *audit, const json_t *entry, struct audited_pairing *pairing)
{
    size_t place;
    json_t *member;

    pairing->entry = entry;
    pairing->ranking.device = json_doc_digest_at(entry, "device");
    json_array_foreach (json_doc_at(entry, "members"), place, member) {
        const char *record = json_doc_text(member, "record");
        struct membership **first = memberships_of(audit->pairings, record);
        struct membership *added = arena_calloc(&audit->arena, 1, sizeof(*added));

        if (*first && (*first)->pairing == pairing)
            audit_add_problem(audit, FOLDER_PAIRINGS, "it pairs the record %s with itself", record);
        *added = (struct membership){pairing, place, *first};
        *first = added;
        ranking_add(&pairing->ranking, record, 0, false);
        pairing->records_missing++;
        pairing->reruns_missing += json_array_size(json_doc_at(member, "reruns"));
    }
}

void pairings_begin(struct audit *audit)
{
    AUTO_FREE char *path = xasprintf("%s/" FOLDER_PAIRINGS, audit->folder);
    struct error err;

    if (access(path, F_OK) < 0)
        return;
    *audit_accounts_for(audit, FOLDER_PAIRINGS) = true;

    json_t *list =
        arena_take_json(&audit->arena, folder_read_json(audit->folder, FOLDER_PAIRINGS, &err));
    if (!list || json_schema_check(list, &pairings_schema, "", &err) < 0) {
        audit_add_problem(audit, FOLDER_PAIRINGS, "%s", err.text);
        return;
    }
    audit->pairings =
        arena_take_with(&audit->arena, xcalloc(1, sizeof(*audit->pairings)), destroy_pairings);
    audit->pairings->listed = list;
    audit->pairings->count = json_array_size(list);
    audit->pairings->items = xcalloc(json_array_size(list), sizeof(struct audited_pairing));
    for (size_t i = 0; i < json_array_size(list); i++)
        add_pairing(audit, json_array_get(list, i), &audit->pairings->items[i]);
    audit_assume(
        audit, NULL, "rounds",
        "which records were paired, which of their reruns were rounds, and that no pairing "
        "was left out");
}

const json_t *pairings_listed(const struct audit *audit)
{
    return audit->pairings ? audit->pairings->listed : NULL;
}

static const struct membership *first_membership(struct audit *audit, const char *record)
{
    return audit->pairings ? *memberships_of(audit->pairings, record) : NULL;
}

void pairings_note_record(struct audit *audit, const struct listed_record *record,
                          const struct original *original)
{
    for (const struct membership *own = first_membership(audit, record->digest); own;
         own = own->next) {
        const char *stated = json_doc_text(own->pairing->entry, "group");
        const struct digest group =
            manifest_comparison_key(json_doc_at(original->run, "spec"), original->workload);
        struct entrant *entrant = &own->pairing->ranking.entrants.items[own->place];

        if (!text_equal(group.text, stated))
            audit_add_problem(audit, FOLDER_PAIRINGS, "the record %s is not of the group %s",
                              record->digest, stated);
        entrant->claimed_ns = original->claimed_ns;
        entrant->out = record->withdrawn != NULL;
        own->pairing->records_missing--;
    }
}

/* 0 if the rerun is in none. */
static int round_of(const struct membership *own, int64_t rerun)
{
    const json_t *member = json_array_get(json_doc_at(own->pairing->entry, "members"), own->place);
    size_t index;
    json_t *entry;

    json_array_foreach (json_doc_at(member, "reruns"), index, entry)
        if (json_doc_integer(entry, "id", 0) == rerun)
            return (int)json_doc_integer(entry, "round", 0);
    return 0;
}

static void hear(const struct membership *own, int round, const struct finding *finding,
                 struct evidence rerun)
{
    struct audited_pairing *pairing = own->pairing;
    struct attempt_range *range = &pairing->attempts[round - 1];
    const int64_t attempt = finding->rerun.attempt;

    rerun.verdict = finding->verdict;
    rerun.measured_ns = finding->judgement.estimate.measured_ns;
    ranking_hear(&pairing->ranking, &pairing->ranking.entrants.items[own->place], round, &rerun);
    range->first = range->first && range->first < attempt ? range->first : attempt;
    range->last = range->last > attempt ? range->last : attempt;
    pairing->reruns_missing--;
}

void pairings_note_rerun(struct audit *audit, const struct finding *finding,
                         const struct evidence *stated)
{
    for (const struct membership *own = first_membership(audit, finding->record->digest); own;
         own = own->next) {
        const int round = round_of(own, finding->entry->id);

        if (round > 0)
            hear(own, round, finding, *stated);
        else if (text_equal(finding->entry->campaign,
                            json_doc_text(own->pairing->entry, "campaign")) &&
                 digest_equal(&finding->rerun.device, &own->pairing->ranking.device))
            audit_assume(audit, finding, "outside_rounds",
                         "it is in no round, though its group's rounds ran on its device");
    }
}

/* Or an operator could match each record's best rerun with another's worst. */
static bool rounds_follow_each_other(const struct audited_pairing *pairing)
{
    int64_t last = 0;

    for (size_t i = 0; i < ROUND_NUMBER_MAX; i++) {
        if (pairing->attempts[i].first == 0)
            continue;
        if (pairing->attempts[i].first <= last)
            return false;
        last = pairing->attempts[i].last;
    }
    return true;
}

static const char *find_flaw(const struct audited_pairing *pairing)
{
    if (pairing->records_missing > 0)
        return "has a record that the export lacks";
    if (pairing->reruns_missing > 0)
        return "names a rerun twice, or one that its record does not have";
    return rounds_follow_each_other(pairing) ? NULL : "has rounds in another order than they ran";
}

void pairings_finish(struct audit *audit)
{
    audit->orders = arena_take_json(&audit->arena, json_array());
    if (!audit->pairings || audit->problems.count > 0)
        return;
    EACH (pairing, *audit->pairings) {
        const char *group = json_doc_text(pairing->entry, "group");
        const char *flaw = find_flaw(pairing);

        if (flaw) {
            audit_add_problem(audit, FOLDER_PAIRINGS, "the pairing of the group %s %s", group,
                              flaw);
            continue;
        }
        ranking_decide(&pairing->ranking);

        json_t *row = json_pack("{ss so}", "group", group, "campaign",
                                json_doc_clean_text(json_doc_text(pairing->entry, "campaign")));
        json_object_update_new(row, ranking_encode(&pairing->ranking));
        json_array_append_new(audit->orders, row);
    }
}
