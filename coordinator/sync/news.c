#include "coordinator/sync/news.h"

#include "coordinator/store/array.h"

static const struct field dispute_fields[] = TABLE_OF(
    FIELD(new_dispute, run_digest), FIELD(new_dispute, name), FIELD(new_dispute, claimed_rank),
    FIELD(new_dispute, claimed_ns), FIELD(new_dispute, verdict), FIELD(new_dispute, measured_ns));

static const struct field reversal_fields[] =
    TABLE_OF(FIELD(new_reversal, group), FIELD(new_reversal, operation),
             FIELD(new_reversal, hardware), FIELD(new_reversal, campaign));

const struct field news_fields[] = TABLE_OF(FIELD_OF_LIST(news, disputes, dispute_fields),
                                            FIELD_OF_LIST(news, reversals, reversal_fields));

int news_read(struct store *store, const char *campaign, struct arena *arena, struct news *news,
              struct error *err)
{
    AUTO_BATCH(batch);

    batch_read(batch, ALL_ROWS(arena, dispute_fields, &news->disputes), SQL_SYNC_NEW_DISPUTES,
               P_TEXT(campaign));
    batch_read(batch, ALL_ROWS(arena, reversal_fields, &news->reversals), SQL_SYNC_NEW_REVERSALS,
               P_TEXT(campaign));
    return store_run(store, batch, err);
}

int news_mark_told(struct store *store, const char *campaign, const struct news *news,
                   struct error *err)
{
    AUTO(array_free) struct array subjects = {0};

    EACH (dispute, news->disputes)
        array_add_text(&subjects, dispute->run_digest);
    EACH (reversal, news->reversals)
        array_add_text(&subjects, reversal->group);
    return store_do(store, err, SQL_SYNC_NEWS_TOLD, P_TEXT(campaign), array_texts(&subjects));
}
