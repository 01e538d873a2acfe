#include "coordinator/audit/audit.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static char *clean(const char *text)
{
    return text_clean(text, strlen(text), "");
}

static PRINTF(1, 0) char *formatted(const char *format, va_list arguments)
{
    AUTO_FREE char *text = NULL;

    if (vasprintf(&text, format, arguments) < 0)
        abort();
    return clean(text);
}

void audit_add_problem(struct audit *audit, const char *file, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    *LIST_ADD(&audit->problems) =
        (struct audit_problem){arena_take(&audit->arena, clean(file)),
                               arena_take(&audit->arena, formatted(format, arguments))};
    va_end(arguments);
}

void audit_assume(struct audit *audit, const struct finding *finding, const char *kind,
                  const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    *LIST_ADD(&audit->assumptions) = (struct assumption){
        kind, finding ? finding->record->digest : NULL, finding ? finding->entry->id : 0,
        arena_take(&audit->arena, formatted(format, arguments))};
    va_end(arguments);
}

bool audit_seen_before(struct audit *audit, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    AUTO_FREE char *key = formatted(format, arguments);
    va_end(arguments);

    int64_t *times = memo_at_text(&audit->seen, key, sizeof(*times));
    return (*times)++ > 0;
}

bool *audit_accounts_for(struct audit *audit, const char *path)
{
    return memo_at_text(&audit->paths, path, sizeof(bool));
}

int audit_read(struct audit *audit, const char *path, size_t bytes_max, struct buffer *content,
               struct error *err)
{
    *audit_accounts_for(audit, path) = true;
    return folder_read(audit->folder, path, bytes_max, content, err);
}

void audit_close(struct audit *audit)
{
    arena_clear(&audit->arena);
    sources_free(&audit->sources);
    keyring_free(&audit->keyring);
    memo_free(&audit->seen);
    memo_free(&audit->paths);
    memo_free(&audit->parts);
    memo_free(&audit->numbers);
    memo_free(&audit->named);
    memo_free(&audit->devices);
    free(audit->problems.items);
    free(audit->assumptions.items);
    free(audit->records.items);
    shelf_free(&audit->runs);
    shelf_free(&audit->verdicts);
    shelf_free(&audit->manifests);
    memo_free(&audit->manifest_places);
    *audit = (struct audit){0};
}
