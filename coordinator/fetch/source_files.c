#include "coordinator/fetch/source_files.h"

#include <string.h>

#include "common/terminal/meter.h"
#include "coordinator/store/array.h"

enum {
    /* After so many, the fault is taken for the server's, and not for the files'. */
    FAULTS_IN_A_ROW_MAX = 10
};

static const struct field missing_fields[] = TABLE_OF(
    FIELD(missing_source, record), FIELD(missing_source, name), FIELD(missing_source, reason));

const struct field source_files_fields[] =
    TABLE_OF(FIELD(source_files, fetched), FIELD(source_files, stored_before),
             FIELD(source_files, records_without_source),
             FIELD_OF_LIST(source_files, unavailable, missing_fields),
             FIELD(source_files, deferred), FIELD(source_files, stopped));

static void list_firsts(const struct records *records, struct source_files *files,
                        struct array *digests)
{
    AUTO(memo_free) struct memo seen = {0};

    EACH (record, *records) {
        const char *digest = record->code.source_digest;

        files->records_without_source += !digest;
        if (!digest || (*(int64_t *)memo_at_text(&seen, digest, sizeof(int64_t)))++ > 0)
            continue;
        *LIST_ADD(&files->firsts) = record;
        array_add_text(digests, digest);
    }
}

static int fetch_one(struct catalog *catalog, struct api *api, const struct record *record,
                     int *faults, struct source_files *files, struct error *err)
{
    const char *digest = record->code.source_digest;
    AUTO(buffer_free) struct buffer content = {0};
    struct error why;

    if (api_fetch_source(api, record->digest, digest, &content, &why) == 0) {
        *faults = 0;
        files->fetched++;
        return store_do(catalog->store, err, SQL_BLOB_ADD, P_TEXT(digest),
                        P_BYTES(content.data, content.size));
    }

    const char *reason =
        arena_take(&catalog->arena, text_clean(why.text, strlen(why.text), "\n\t"));
    if (http_is_shut_out(api->http)) {
        files->stopped = reason;
        files->deferred++;
    } else {
        *faults = why.code == ERROR_NOT_FOUND ? 0 : *faults + 1;
        files->stopped = *faults == FAULTS_IN_A_ROW_MAX ? reason : NULL;
        files->unavailable.items[files->unavailable.count++] =
            (struct missing_source){record->digest, record->name, reason};
    }
    return store_do(catalog->store, err, SQL_SOURCE_MISSED, P_TEXT(digest));
}

int source_files_fetch(struct catalog *catalog, struct api *api, const struct records *records,
                       struct source_files *files, struct error *err)
{
    AUTO(meter_clear) struct meter meter = {"Fetching sources"};
    AUTO(array_free) struct array digests = {0};
    LIST(int64_t) wanted = {0};
    int faults = 0;

    *files = (struct source_files){0};
    list_firsts(records, files, &digests);
    arena_take(&catalog->arena, (void *)files->firsts.items);
    if (store_read(catalog->store, ALL_VALUES(&catalog->arena, "place", &wanted), err,
                   SQL_SOURCES_WANTED, array_texts(&digests)) < 0)
        return -1;
    files->stored_before = (int64_t)(files->firsts.count - wanted.count);
    files->unavailable.items =
        arena_calloc(&catalog->arena, wanted.count, sizeof(struct missing_source));
    EACH (place, wanted) {
        meter_show(&meter, place - wanted.items, (int64_t)wanted.count);
        if (files->stopped)
            files->deferred++;
        else if (fetch_one(catalog, api, files->firsts.items[*place], &faults, files, err) < 0)
            return -1;
    }
    return 0;
}
