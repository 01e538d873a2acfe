#include "coordinator/catalog/naming.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum {
    PACKAGE_DIGITS_MIN = 8, /* More than a package's number has. */
    DEVICE_DIGITS_MIN = 6,
    LISTED_MAX = 10,
};

const struct field named_package_fields[] =
    TABLE_OF(FIELD_AS("package_id", named_package, id), FIELD(named_package, solution_name),
             FIELD(named_package, solution_digest), FIELD(named_package, problem_digest),
             FIELD(named_package, removed_by, .unprinted = true),
             FIELD(named_package, removal_reason, .unprinted = true));

char *naming_digest_prefix(const char *text, size_t digits_min)
{
    const char *hex = text + (text_starts_with(text, DIGEST_PREFIX) ? strlen(DIGEST_PREFIX) : 0);
    const size_t digits = strspn(hex, HEX_DIGITS "ABCDEF");

    /* A run page prints its digest cut short with an ellipsis. */
    if (digits < digits_min || (hex[digits] && !text_equal(hex + digits, "…")))
        return NULL;

    char *prefix = xasprintf(DIGEST_PREFIX "%.*s", (int)digits, hex);
    for (char *c = prefix; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return prefix;
}

int naming_find_package(struct store *store, struct arena *arena, const char *text,
                        struct named_package *package, struct error *err)
{
    AUTO_FREE char *clean = text_clean(text, strlen(text), "");
    AUTO_FREE char *prefix = naming_digest_prefix(text, PACKAGE_DIGITS_MIN);
    AUTO(buffer_free) struct buffer list = {0};
    LIST(struct named_package) found = {0};
    size_t stored = 0;

    if (store_read(store, ALL_ROWS(arena, named_package_fields, &found), err, SQL_PACKAGES_NAMED,
                   P_TEXT(clean), P_TEXT(prefix)) < 0)
        return -1;
    if (found.count == 0)
        return FAIL(err,
                    "there is no package %.200s; give its number, its solution's name, or at least "
                    "%d digits of a digest, as `reprise explain RECORD` shows them",
                    clean, PACKAGE_DIGITS_MIN);
    *package = found.items[0];
    if (package->removed_by)
        return FAIL(err, "package %" PRId64 " was removed already, by %s: %s", package->id,
                    package->removed_by, package->removal_reason ?: "");
    EACH (each, found)
        if (!each->removed_by && ++stored <= LISTED_MAX)
            buffer_printf(&list, "\n  %" PRId64 "  %.60s (%s), with the problem %s", each->id,
                          each->solution_name, digest_short(each->solution_digest).text,
                          digest_short(each->problem_digest).text);
    if (stored > 1)
        return FAIL(err, "%.200s stands for %zu packages; name one by its number:%s%s", clean,
                    stored, list.data, stored > LISTED_MAX ? "\n  …" : "");
    return 0;
}

int naming_find_device(struct store *store, const char *text, struct digest *device,
                       struct error *err)
{
    AUTO_FREE char *clean = text_clean(text, strlen(text), "");
    AUTO_FREE char *prefix = naming_digest_prefix(text, DEVICE_DIGITS_MIN);
    const int found = store_read(store, FIRST_VALUE(NULL, "device_hash", device), err,
                                 SQL_DEVICES_NAMED, P_TEXT(clean), P_TEXT(prefix));

    if (found == 0)
        return FAIL(err,
                    "there is no device %.200s; give WORKER/SLOT, its UUID, or at least %d digits "
                    "of its hash, as `reprise explain RECORD` shows them",
                    clean, DEVICE_DIGITS_MIN);
    if (found > 1)
        return FAIL(err, "%.200s stands for %d devices; give more digits of its hash", clean,
                    found);
    return found < 0 ? -1 : 0;
}
