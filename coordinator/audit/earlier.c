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

/* A doubt that the earlier export had on one of this one's devices or problems is still listed. */
static void compare_doubts(struct audit *audit, const struct facts *earlier, const char *folder)
{
    EACH (then, earlier->doubts) {
        bool listed = false;

        EACH (now, audit->facts.doubts)
            listed |= now->id == then->id && text_equal(now->subject, then->subject);
        if (!listed && grounds_bear_on(audit, then))
            audit_add_problem(audit, FOLDER_FACTS,
                              "it leaves out doubt %" PRId64 ", on a %s, which %s lists", then->id,
                              doubt_kind_names[then->kind], folder);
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
    EACH (record, earlier.records) {
        const struct listed_record *now = *record_at(&records, record->digest);

        EACH (rerun, record->reruns) {
            const char *change = now ? describe_change(rerun, now) : NULL;

            if (change)
                audit_add_problem(audit, FOLDER_FACTS,
                                  "it %s the %s rerun %" PRId64 " of %s, which %s lists", change,
                                  verdict_names[rerun->verdict], rerun->id, record->digest, folder);
        }
    }
    return 0;
}
