#include "coordinator/audit/earlier.h"

#include <inttypes.h>

#include "coordinator/audit/grounds.h"

static const char *describe_change(const struct listed_rerun *then,
                                   const struct listed_record *record)
{
    EACH (now, record->reruns)
        if (text_equal(now->envelope, then->envelope) && now->verdict == then->verdict)
            return then->lapse != LAPSE_NONE && then->lapse != LAPSE_IS_UNSANDBOXED &&
                           now->lapse == LAPSE_NONE
                       ? "no longer sets aside"
                       : NULL;
    return "leaves out";
}

static const struct listed_record **record_at(struct memo *records, const char *digest)
{
    return memo_at_text(records, digest, sizeof(struct listed_record *));
}

/* Not by their numbers, which a restore may change. */
static size_t count_alike(const struct facts *facts, const struct stated_doubt *doubt)
{
    size_t count = 0;

    EACH (other, facts->doubts)
        count +=
            text_equal(other->subject, doubt->subject) && text_equal(other->reason, doubt->reason);
    return count;
}

/* A doubt that the earlier export had on one of this one's devices or problems is still listed. */
static void compare_doubts(struct audit *audit, const struct facts *earlier, const char *folder)
{
    EACH (then, earlier->doubts) {
        if (count_alike(&audit->facts, then) < count_alike(earlier, then) &&
            grounds_bear_on(audit, then))
            audit_add_problem(audit, FOLDER_FACTS,
                              "it leaves out doubt %" PRId64 ", on a %s, which %s lists", then->id,
                              doubt_kind_names[then->kind], folder);
    }
}

static void note_gone(struct audit *audit, const struct listed_record *then, const char *folder)
{
    int64_t against = 0;

    EACH (rerun, then->reruns)
        against +=
            rerun->lapse == LAPSE_NONE && (verdict_weight(rerun->verdict) == WEIGHT_REFUTING ||
                                           verdict_weight(rerun->verdict) == WEIGHT_VETO);
    if (then->reruns.count == 0)
        audit_assume(audit, NULL, "left_out",
                     "the record %s, which %s lists without a rerun, has none", then->digest,
                     folder);
    else
        audit_add_problem(audit, FOLDER_FACTS,
                          "it leaves out the record %s, which %s lists with %zu rerun%s, %" PRId64
                          " against it",
                          then->digest, folder, then->reruns.count,
                          text_plural((int64_t)then->reruns.count), against);
}

static void compare_record(struct audit *audit, const struct listed_record *then,
                           const struct listed_record *now, const char *folder)
{
    if (!now) {
        note_gone(audit, then, folder);
        return;
    }
    EACH (rerun, then->reruns) {
        const char *change = describe_change(rerun, now);

        if (change)
            audit_add_problem(audit, FOLDER_FACTS,
                              "it %s the %s rerun %" PRId64 " of %s, which %s lists", change,
                              verdict_names[rerun->verdict], rerun->id, then->digest, folder);
    }
}

int earlier_compare(struct audit *audit, const char *folder, struct error *err)
{
    AUTO(arena_clear) struct arena arena = {0};
    AUTO(memo_free) struct memo records = {0};
    struct facts earlier;

    if (facts_read(folder, &arena, &earlier, err) < 0)
        return FAIL_WRAP(err, "the earlier export %s", folder);
    compare_doubts(audit, &earlier, folder);
    EACH (record, audit->facts.records)
        *record_at(&records, record->digest) = record;
    EACH (record, earlier.records)
        compare_record(audit, record, *record_at(&records, record->digest), folder);
    /* It had only some of their reruns, and need not be followed in that. */
    EACH (record, earlier.grounds)
        if (*record_at(&records, record->digest))
            compare_record(audit, record, *record_at(&records, record->digest), folder);
    return 0;
}
