#include "coordinator/audit/earlier.h"

#include <inttypes.h>

static const char *describe_change(const struct listed_rerun *then,
                                   const struct listed_record *record)
{
    EACH (now, record->reruns)
        if (text_equal(now->envelope, then->envelope) && now->verdict == then->verdict)
            return then->lapse != LAPSE_NONE && now->lapse == LAPSE_NONE ? "no longer sets aside"
                                                                         : NULL;
    return "leaves out";
}

static const struct listed_record **record_at(struct memo *records, const char *digest)
{
    return memo_at_text(records, digest, sizeof(struct listed_record *));
}

int earlier_compare(struct audit *audit, const char *folder, struct error *err)
{
    AUTO(arena_clear) struct arena arena = {0};
    AUTO(memo_free) struct memo records = {0};
    struct facts earlier;

    if (facts_read(folder, &arena, &earlier, err) < 0)
        return FAIL_WRAP(err, "the earlier export %s", folder);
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
